"""Makes the MIME types of served files independent of the machine's configuration."""

import mimetypes


def register_standard_mime_types() -> None:
    """Override the system's MIME types, which Flask and Dash use, with Python's built-in ones.

    Some Windows registries map `.js` or `.css` to `text/plain`, which `nosniff` then blocks.
    """
    _nonstandard_types, standard_types = mimetypes.MimeTypes().types_map
    for extension, mime_type in standard_types.items():
        mimetypes.add_type(mime_type, extension)
