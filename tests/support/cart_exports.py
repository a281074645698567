"""One synthetic exercise test, in the export format of each metabolic cart."""

import datetime

from tests.support.input_files import make_xlsx

# Time (s), VO2, VCO2, ventilation, heart rate and phase index of a 60 kg female subject
BREATHS = [
    (30, 600, 480, 18, 80, 0),
    (90, 1500, 1350, 36, 120, 1),
    (150, 3000, 3300, 96, 180, 1),
    (210, 1200, 1500, 48, 150, 2),
]
DEMOGRAPHICS = {"sex": "female", "age": "30", "mass_kg": "60", "height_cm": "170"}
PHASE_MARKERS = {"exercise_start_s": "90", "exercise_end_s": "210"}


def format_minutes_seconds(seconds):
    return f"{seconds // 60}:{seconds % 60:02}"


def join_rows(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\r\n" for row in rows)


def make_zan_export(breaths=BREATHS):
    columns = ["Zeit", "Last", "Vex", "tex", "tin", "VO2", "VCO2"]
    lines = [
        "[person]\nname=Berg\nvorname=Jördis\ngeschlecht=W\ngeburtstag=01.02.1996",
        "groesse=170\ngewicht=60\n[parameter]\ncount=99",
        *(f"P=1,1000.000000,{name}" for name in columns),
        "P=2,1.000000,HR\nP=3,1000.000000,Geschw.\n[Data]",
        *(
            f"B{number}=1,{t * 1000},50000,{ve * 25},1000,500,{vo2},{vco2},{hr},12000"
            for number, (t, vo2, vco2, ve, hr, _) in enumerate(breaths, 1)
        ),
        "[Start]\nRest=0\nLoad=90\nRecovery=210\n",
    ]
    return "\n".join(lines).encode("latin-1")


def make_cosmed_rows(format_time):
    phases = ["REST", "EXERCISE", "RECOVERY"]
    return [
        ["t", "Rf", "VE", "VO2", "VCO2", "R", "HF", "PeO2", "SpO2", "Phase"],
        ["s", "1/min", "L/min", "mL/min", "mL/min", "---", "bpm", "mmHg", "%", "---"],
        [],
        *(
            [format_time(t), 30, ve, vo2, vco2, vco2 / vo2, hr, 120, 0, phases[phase]]
            for t, vo2, vco2, ve, hr, phase in BREATHS
        ),
    ]


def make_cosmed_export():
    labels = [["ID1", 7], ["Last Name", "Berg"], ["D.O.B.", "1996-02-01"], ["Gender", "Female"]]
    labels += [["Age", 30], ["Height (cm)", 170], ["Weight (kg)", 60], ["HR Max", 190]]
    table = [*make_cosmed_rows(lambda seconds: datetime.timedelta(seconds=seconds)), []]
    rows = [[*label, *[""] * 7, *row] for label, row in zip(labels, table, strict=True)]
    return make_xlsx({"Data": rows, "Results": [["Parameter", "t", "Max"], ["VO2", 150, 3000]]})


def make_cortex_export():
    def format_row(*cells):
        cell_types = ("String" if isinstance(cell, str) else "Number" for cell in cells)
        data = (
            f'<Data ss:Type="{cell_type}">{cell}</Data>'
            for cell_type, cell in zip(cell_types, cells, strict=True)
        )
        return "<Row>" + "".join(f"<Cell>{element}</Cell>" for element in data) + "</Row>"

    def format_field(label, value):
        return format_row(label, value).replace("<Cell>", '<Cell ss:MergeAcross="1">')

    phases = ["Ruhe", "Belastung", "Erholung"]
    rows = [
        *map(
            format_field,
            ("Nachname", "Geschlecht", "Größe"),
            ("Berg", "weiblich", "1,70 m"),
            strict=True,
        ),
        *map(format_field, ("Gewicht", "Geburtsdatum"), ("60,0kg", "01.02.1996"), strict=True),
        format_field("Startzeit", "31.01.2027 10:00"),
        format_row("t", "mm:ss", "00:00 - 01:00", "-"),
        format_row("V'O2", "L/min", "0,20", "-"),
        format_row("t", "Phase", "Marker", "V’O2 (STPD)", "V'CO2", "V'E (BTPS)", "HF", "W", "P"),
        format_row("h:mm:ss", "", "", "L/min", "L/min", "L/min", "/min", "kcal", "W"),
        *(
            format_row(
                f"0:0{format_minutes_seconds(t)},0",
                phases[phase],
                "?",
                vo2 / 1e3,
                vco2 / 1e3,
                ve,
                hr,
                5,
                "-",
            ).replace('<Cell><Data ss:Type="String">?</Data></Cell><Cell>', '<Cell ss:Index="4">')
            for t, vo2, vco2, ve, hr, phase in BREATHS
        ),
    ]
    namespace = '"urn:schemas-microsoft-com:office:spreadsheet"'
    return (
        f'<?xml version="1.0"?><Workbook xmlns={namespace} xmlns:ss={namespace}>'
        f'<Worksheet ss:Name="A"><Table>{"".join(rows)}</Table></Worksheet></Workbook>'
    )


def make_vyntus_export():
    rows = [
        ["ID-nummer:", "Berg1996"],
        [],
        ["Tid", "Last", "HF", "V'O2", "V'CO2", "V'E"],
        ["min", "W", "1/min", "mL/min", "mL/min", "L/min"],
        *(
            [f" 0{format_minutes_seconds(t)}", t, hr, vo2, vco2, ve]
            for t, vo2, vco2, ve, hr, _ in BREATHS
        ),
    ]
    return join_rows(rows, "\t")


def make_parvo_rows(format_time=lambda seconds: seconds / 60, factor=1.2):
    return [
        ["Name", "Berg, J"],
        ["Age", 30, "yrs", "Sex", "F"],
        ["Height", 66.9, "in", 170, "cm", "Weight", 132.3, "lb", 60, "kg"],
        ["STPD to BTPS", factor, "O2 Gain", 0.0001],
        ["=========="],
        ["TIME ", "HR ", "VO2 ", "VCO2 ", "VE ", "VE/ ", "RR "],
        [" ", " ", "STPD ", "STPD ", "STPD ", "VO2 ", " "],
        ["min ", "bpm ", "L/min ", "L/min ", "L/min ", "BT/ST ", "BPM "],
        ["----------"],
        *(
            [format_time(t), hr, vo2 / 1000, vco2 / 1000, ve / 1.2, 30, 25]
            for t, vo2, vco2, ve, hr, _ in BREATHS
        ),
        [],
        ["Max VO2", 3, "L/min", 50, "ml/kg/min"],
        ["Events"],
        [1.5, "Start Exercise"],
        [2, "Stop Exercise"],
        [2.2, "Start Exercise"],
        [3.5, "Stop Exercise", "", "checked"],
    ]


def make_parvo_export(quote='"{}"', separator=", ", **row_options):
    rows = [
        [quote.format(cell) if isinstance(cell, str) else cell for cell in row]
        for row in make_parvo_rows(**row_options)
    ]
    return join_rows(rows, separator) + "\x1a"


def make_breeze_export(format_time=format_minutes_seconds):
    rows = [
        [
            format_time(t),
            format_minutes_seconds(t - 89) if phase else " ",
            5,
            vo2 / 60,
            vo2,
            vco2,
            1500,
            ve,
            hr,
        ]
        for t, vo2, vco2, ve, hr, phase in BREATHS
    ]
    headings = ["Time", "Ex Time", "Speed", "VO2", "VO2", "VCO2", "Vt BTPS", "VE BTPS", "HR"]
    return join_rows([headings, *rows], "\t")


def make_long_table_export():
    rows = [[t / 60, vo2 / 60, vo2, vco2, ve, hr] for t, vo2, vco2, ve, hr, _ in BREATHS]
    return join_rows([["time", "vo2", "vo2.1", "vco2", "ve.btps", "heartrate"], *rows])


EXPORTS = {
    "zan": ("ZAN export", make_zan_export(), {**DEMOGRAPHICS, "age": None} | PHASE_MARKERS),
    "cosmed": ("COSMED export", make_cosmed_export(), DEMOGRAPHICS | PHASE_MARKERS),
    "cosmed alone": ("COSMED export", join_rows(make_cosmed_rows(int), ";"), PHASE_MARKERS),
    "cosmed in days": (
        "COSMED export",
        join_rows(make_cosmed_rows(lambda t: t / 86_400)),
        PHASE_MARKERS,
    ),
    "cortex": (
        "Cortex export",
        make_cortex_export(),
        DEMOGRAPHICS | PHASE_MARKERS | {"date": "2027-01-31"},
    ),
    "vyntus": ("Vyntus export", make_vyntus_export(), {}),
    "parvo": ("Parvo export", make_parvo_export(), DEMOGRAPHICS | PHASE_MARKERS),
    "parvo resaved": (
        "Parvo export",
        make_parvo_export('" ""{}"""', ","),
        DEMOGRAPHICS | PHASE_MARKERS,
    ),
    "parvo workbook": (
        "Parvo export",
        make_xlsx({"A": make_parvo_rows(format_minutes_seconds)}),
        DEMOGRAPHICS | PHASE_MARKERS,
    ),
    "breeze": ("MGC Breeze export", make_breeze_export(), {"exercise_start_s": "90"}),
    "tidied": ("Long table", make_long_table_export(), {}),
}
