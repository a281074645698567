"""The action names of the Python buttons match the handlers in `assets/actions.js`."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ACTION_ARGUMENT_INDICES = {"build_button": 1, "_build_menu_item": 2, "_build_history_button": 0}


def iter_action_arguments(tree):
    """Yield the action expression of each button and of each table row's `action` list."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id=name)) if name in ACTION_ARGUMENT_INDICES:
                yield node.args[ACTION_ARGUMENT_INDICES[name]]
            case ast.Dict(keys=keys, values=values):
                for key, value in zip(keys, values, strict=True):
                    if isinstance(key, ast.Constant) and key.value == "action":
                        yield value.elts[0]


def test_every_action_has_a_handler_and_every_handler_a_button():
    action_names = {
        argument.value
        for path in (ROOT / "components").rglob("*.py")
        for argument in iter_action_arguments(ast.parse(path.read_bytes()))
        if isinstance(argument, ast.Constant)
    }
    script = (ROOT / "assets" / "actions.js").read_text(encoding="utf-8")
    handlers = re.search(r"(?ms)^  const actions = \{$(.*?)^  \};", script)[1]
    assert action_names == set(re.findall(r"(?m)^    (?:async )?(\w+)[(:]", handlers))
