"""Workbooks, with their parts written as Excel writes them."""

import struct
import unittest
import zipfile

from common import CommandTest

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
STYLES = """<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[h]:mm:ss"/>
<numFmt numFmtId="165" formatCode="0.0&quot; days&quot;;[Red]0.0"/></numFmts>
<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs>
</styleSheet>"""
STRINGS = """<sst><si><t>time</t></si>
<si><r><t>Temp</t></r><r><t>érature (°C)</t></r><rPh><t>not this</t></rPh></si></sst>"""
HEADER = '<row r="2"><c r="B2" t="s"><v>0</v></c><c r="C2" t="s"><v>1</v></c></row>'
NOTES = '<row><c t="inlineStr"><is><t>Gain</t></is></c><c><v>5</v></c></row>'
DATE, ELAPSED, NUMBER = 1, 2, 3


def links(*targets: tuple[str, str]) -> str:
    lines = (
        f'<Relationship Id="r{i}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for i, (kind, target) in enumerate(targets)
    )
    return f"<Relationships>{''.join(lines)}</Relationships>"


def rows(first: float, step: float, style: int) -> str:
    return HEADER + "".join(
        f'<row r="{i + 3}"><c r="B{i + 3}" s="{style}"><v>{first + i * step!r}</v></c>'
        f'<c r="C{i + 3}"><f>A1</f><v>{0.9**i!r}</v></c></row>'
        for i in range(12)
    )


class Workbooks(CommandTest):
    def workbook(self, properties: str = "", **sheets: str) -> None:
        listed = "".join(f'<sheet name="{name}" r:id="r{i}"/>' for i, name in enumerate(sheets))
        parts = {
            "_rels/.rels": links(("officeDocument", "xl/workbook.xml")),
            "xl/workbook.xml": f"<workbook>{properties}<sheets>{listed}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": links(
                *(("worksheet", f"{name}.xml") for name in sheets),
                ("styles", "styles.xml"),
                ("sharedStrings", "/xl/strings.xml"),
            ),
            "xl/styles.xml": STYLES,
            "xl/strings.xml": STRINGS,
        }
        for name, cells in sheets.items():
            parts[f"xl/{name}.xml"] = f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        with zipfile.ZipFile(self.folder / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in parts.items():
                archive.writestr(name, text)

    def fit(self, options: str = "") -> tuple[int, str]:
        status, _, said = self.odefit(f"fit book.xlsx --effort quick -o m.json {options}")
        return status, said

    def first_forecast_line(self) -> str:
        self.assertEqual(self.fit()[0], 0)
        header, line = self.run_ok("forecast m.json book.xlsx").splitlines()[:2]
        self.assertIn("time,Température,", header)
        return str(line)

    def test_a_format_makes_a_number_a_date_or_an_elapsed_time(self) -> None:
        self.workbook(Data=rows(45351.5, 1 / 24, DATE))
        self.assertIn("2024-02-29 12:00:00,", self.first_forecast_line())
        self.workbook('<workbookPr date1904="1"/>', Data=rows(43889.5, 1 / 24, DATE))
        self.assertIn("2024-02-29 12:00:00,", self.first_forecast_line())
        self.workbook(Data=rows(1.25, 0.25, ELAPSED))
        self.assertIn("30:00:00,", self.first_forecast_line())
        self.workbook(Data=rows(1.125, 0.25, NUMBER))
        self.assertIn("1.125,", self.first_forecast_line())

    def test_the_sheet_is_found_or_named(self) -> None:
        self.workbook(Empty="", Notes=NOTES, First=rows(0, 1, 0), Second=rows(0, 2, 0))
        self.assertRegex(self.fit()[1], "(?s)sheet 'First'.*--sheet.*from 0 to 11,")
        self.assertIn("from 0 to 22,", self.fit("--sheet second")[1])
        self.assertIn("from 0 to 22,", self.fit("--sheet 4")[1])
        self.assertIn("the sheets are Empty, Notes, First, Second", self.fit("--sheet Third")[1])

    def test_a_bad_cell_is_refused_with_its_row(self) -> None:
        for cell in ('<c r="C15" t="e"><v>#DIV/0!</v></c>', '<c r="C15"><f>A1</f><v/></c>'):
            last = f'<row r="15"><c r="B15"><v>12</v></c>{cell}</row>'
            self.workbook(Data=rows(0, 1, 0) + last)
            self.assertIn("book.xlsx:15: '", self.fit()[1])

    def test_a_damaged_workbook_is_refused(self) -> None:
        self.workbook(Data=rows(0, 1, 0) + "<row>")
        self.assertIn("damaged: xl/Data.xml", self.fit()[1])
        path = self.folder / "book.xlsx"
        path.write_bytes(path.read_bytes()[:-50])
        self.assertIn("cut short", self.fit()[1])

    def test_a_workbook_past_the_limit_is_refused_by_its_stated_size(self) -> None:
        self.workbook(Data=rows(0, 1, 0))
        path = self.folder / "book.xlsx"
        content = bytearray(path.read_bytes())
        for signature, size_at in ((b"PK\3\4", 22), (b"PK\1\2", 24)):
            struct.pack_into("<I", content, content.rindex(signature) + size_at, 2**32 - 2)
        path.write_bytes(content)
        self.assertIn("passes the limit of 4 GB", self.fit()[1])


if __name__ == "__main__":
    unittest.main()
