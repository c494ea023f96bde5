package sqllogictest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func (m *messenger) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *messenger) put(name string, data []byte) {
	m.Helper()
	m.check(os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o777))
	m.check(os.WriteFile(filepath.Join(m.dir, name), data, 0o666))
}

// expectError checks a statement's SQLSTATE, and some parts of its message.
func (m *messenger) expectError(sql, code string, parts ...string) {
	m.Helper()
	got := m.hear(sql)
	for _, part := range append(parts, "(SQLSTATE "+code+")") {
		if !strings.Contains(got, part) {
			m.Errorf("%s\n got %s\nwant it to hold %s", sql, got, part)
		}
	}
}

// sheetRow is the values of a sheet's row, as excelize takes them.
type sheetRow = []any

// book is a workbook that is being written.
type book struct {
	*excelize.File
	m *messenger
}

func (m *messenger) newBook() book { return book{excelize.NewFile(), m} }

// fill writes rows to a sheet, from a cell on.
func (b book) fill(sheet, corner string, rows ...sheetRow) book {
	_, err := b.NewSheet(sheet)
	b.m.check(err)
	left, top, err := excelize.CellNameToCoordinates(corner)
	b.m.check(err)
	for i := range rows {
		name, _ := excelize.CoordinatesToCellName(left, top+i)
		b.m.check(b.SetSheetRow(sheet, name, &rows[i]))
	}
	return b
}

func (b book) merge(from, to string) book {
	b.m.check(b.MergeCell("Sheet1", from, to))
	return b
}

func (b book) format(from, to, code string) book {
	style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &code})
	b.m.check(err)
	b.m.check(b.SetCellStyle("Sheet1", from, to, style))
	return b
}

func (b book) bytes() []byte {
	defer b.Close()
	data, err := b.WriteToBuffer()
	b.m.check(err)
	return data.Bytes()
}

func (b book) save(name string) { b.m.put(name, b.bytes()) }

func (m *messenger) sheet(corner string, rows ...sheetRow) book {
	return m.newBook().fill("Sheet1", corner, rows...)
}

func (m *messenger) archive(members ...string) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(members); i += 2 {
		header := &zip.FileHeader{Name: members[i], Method: zip.Deflate}
		if header.Name == "mimetype" {
			header.Method = zip.Store // as OpenDocument demands
		}
		member, err := w.CreateHeader(header)
		m.check(err)
		_, err = member.Write([]byte(members[i+1]))
		m.check(err)
	}
	m.check(w.Close())
	return packed.Bytes()
}

// putXML writes the least workbook that has a sheet S with the given XML.
func (m *messenger) putXML(name, properties, sheet string) {
	const schemas = "http://schemas.openxmlformats.org/"
	related := func(kind, target string) string {
		return `<Relationships><Relationship Id="r" Type="` + schemas + kind + `" Target="` + target + `"/></Relationships>`
	}
	m.put(name, m.archive(
		"_rels/.rels", related("officeDocument", "/xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels", related("worksheet", "Data.xml"),
		"xl/workbook.xml", `<workbook xmlns="`+schemas+`spreadsheetml/2006/main" xmlns:r="`+schemas+
			`officeDocument/2006/relationships"><sheets><sheet name="S" r:id="r"/></sheets>`+properties+`</workbook>`,
		"xl/data.xml", sheet))
}

// sheetXML returns a sheet with the header a, b, and the cells of further rows.
func sheetXML(rows ...string) string {
	const header = `<c t="inlineStr"><is><t>a</t></is></c><c t="str"><v>b</v></c>`
	return "<worksheet><sheetData><row>" + header + "</row><row>" + strings.Join(rows, "</row><row>") +
		"</row></sheetData></worksheet>"
}

func day(d int) time.Time { return time.Date(2024, time.March, d, 0, 0, 0, 0, time.UTC) }

var orders = []sheetRow{
	{"region", "item", "units", "price", "day"},
	{"North", "bolt, M4", 3, 1.659, day(1)},
	{"North", `6" nail`, 10, 0.1, day(2)},
	{"South", "two\nlines", 7, 12.5, day(25)},
}

func TestWorkbookLayouts(t *testing.T) {
	m := newMessenger(t)
	const query = `SELECT region, replace(item, e'\n', '/'), units + 0, price, day::date FROM `
	clean := []string{"[North bolt, M4 3 1.659 2024-03-01]", `[North 6" nail 10 0.100 2024-03-02]`,
		"[South two/lines 7 12.500 2024-03-25]"}
	old := m.newBook()
	m.check(old.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
	for name, b := range map[string]book{
		"clean":  m.sheet("A1", orders...),
		"offset": m.sheet("C4", orders...),
		"title":  m.sheet("A1", sheetRow{"Orders"}).merge("A1", "E2").fill("Sheet1", "A3", orders...),
		"block": m.sheet("A1", sheetRow{"Orders"}, sheetRow{"As of", day(31)}, sheetRow{"By", "Ada"}).fill("Sheet1",
			"A5", orders...),
		"merged": m.sheet("A1", orders...).merge("A2", "A3"),
		"groups": m.sheet("A2", orders...).fill("Sheet1", "A1", sheetRow{"region", nil, "Sold"}).merge("A1",
			"A2").merge("C1", "D1"),
		"gaps":    m.sheet("A1", orders[:2]...).fill("Sheet1", "A6", orders[2:]...),
		"as-text": m.sheet("A1", orders...).fill("Sheet1", "C3", sheetRow{"10", "0.1", "2024-03-02"}),
		"1904":    old.fill("Sheet1", "A1", orders...),
		"second":  m.newBook().fill("Data", "A1", orders...),
	} {
		b.save(name + ".xlsx")
		m.expect(query+"'DIR/"+name+".xlsx' ORDER BY 5", clean...)
	}

	m.sheet("A1", orders...).fill("Sheet1", "A5", sheetRow{"Total", nil, 20}).save("total.xlsx")
	m.expect("SELECT sum(units) FROM 'DIR/total.xlsx'",
		`NOTICE: file "DIR/total.xlsx[Sheet1]", line 5: the row "Total" adds up the others, and is left out...`, "[20]")
	m.expect("SELECT sum(units) FROM read_xlsx('DIR/total.xlsx', footer => 0)", "[40]")
	m.expect("SELECT * FROM read_xlsx('DIR/offset.xlsx', range => 'E4:F6') ORDER BY 1", "[3 1.659]", "[10 0.100]")
	m.expect("SELECT * FROM read_xlsx('DIR/merged.xlsx', range => 'A3:A', header => false)", "[South]")
	m.expect("SELECT column1, column3 FROM read_xlsx('DIR/merged.xlsx', range => 'A3:') ORDER BY 1", "[North 10]",
		"[South 7]")
	m.expect("SELECT count(region) FROM read_xlsx('DIR/merged.xlsx', merged_cells => 'once')", "[2]")
	m.expectError("SELECT * FROM read_xlsx('DIR/clean.xlsx', range => 'C3')", "22023", `option "range"`)
	m.expectError("SELECT * FROM read_xlsx('DIR/clean.xlsx', delimiter => ';')", "22023", `option "delimiter"`)

	m.sheet("A1", orders...).merge("C2", "C3").save("amount.xlsx")
	m.expect("SELECT count(item) FROM 'DIR/amount.xlsx'", "[3]")
	m.expectError("SELECT sum(units) FROM 'DIR/amount.xlsx'", "22P02", `cell C3 of sheet "Sheet1" is merged`)
	m.expect("SELECT sum(units) FROM read_xlsx('DIR/amount.xlsx', merged_cells => 'repeat')", "[13]")
}

func TestWorkbookSheets(t *testing.T) {
	m := newMessenger(t)
	m.sheet("A1", orders...).fill("Notes", "A1", sheetRow{"Exported today"}).save("notes.xlsx")
	m.expect("SELECT count(*) FROM 'DIR/notes.xlsx'",
		`NOTICE: file "DIR/notes.xlsx": only sheet "Sheet1" is read; set the option "sheet" to read 'Notes'`, "[3]")

	hidden := m.sheet("A1", orders[:2]...).fill("Data", "A1", orders...)
	hidden.SetActiveSheet(1)
	m.check(hidden.SetSheetVisible("Sheet1", false))
	hidden.save("hidden.xlsx")
	m.expect("SELECT count(item) FROM 'DIR/hidden.xlsx'",
		`NOTICE: file "DIR/hidden.xlsx": only sheet "Data" is read...`, "[3]")
	m.expect("SELECT count(item) FROM read_xlsx('DIR/hidden.xlsx', sheet => 'sheet1')", "[1]")

	m.sheet("A1", orders...).fill("April", "A1", orders[:3]...).save("two.xlsx")
	m.expectError("SELECT * FROM 'DIR/two.xlsx'", "22P04", "DIR/two.xlsx", "'Sheet1' or 'April'")
	m.expectError("SELECT * FROM read_xlsx('DIR/two.xlsx', sheet => 'May')", "22P04", `no sheet "May"`)
	m.expect("CREATE EXTERNAL TABLE t STORED AS xlsx LOCATION 'DIR/two.xlsx' OPTIONS (sheet 'April')")
	m.expect("SELECT sum(units) FROM t", "[13]")
	m.expect("ALTER TABLE t OPTIONS (SET sheet 'Sheet1')")
	m.expect("SELECT sum(units) FROM t", "[20]")
}

func TestWorkbookValues(t *testing.T) {
	m := newMessenger(t)
	m.sheet("A1",
		sheetRow{"code", "ok", "d", "t", "ts", "span", "months", "share", `\N`},
		sheetRow{"007", true, 1, 0.5625, 45376.999999999, 1.5, 12, 0.125, `\N`},
		sheetRow{"12", false, 61, 0, 45376.25, 0.25, 3, 1, "x"},
	).format("C2", "C3", "d-mmm-yy").format("D2", "D3", "h:mm AM/PM").format("E2", "E3", "yyyy-mm-dd hh:mm").
		format("F2", "F3", "[h]:mm").format("G2", "G3", `[Red]0 "days"`).format("H2", "H3", "0%").save("types.xlsx")
	m.expect("SELECT * FROM read_xlsx('DIR/types.xlsx', types => 'span interval') ORDER BY 1",
		`[007 t 1900-01-01 13:30:00 2024-03-26 00:00:00 36:00:00 12 0.125 \N]`,
		"[12 f 1900-03-01 00:00:00 2024-03-25 06:00:00 06:00:00 3 1.000 x]")

	m.sheet("A1", sheetRow{"d"}, sheetRow{60}).format("A2", "A2", "yyyy-mm-dd").save("leap.xlsx")
	m.expectError("SELECT * FROM read_xlsx('DIR/leap.xlsx', header => true)", "22008", "cell A2")

	// The number's point must not be taken for the text's separator of thousands.
	m.sheet("A1", sheetRow{"id", "price"}, sheetRow{1, 1.234}, sheetRow{2, "3,05"}).save("comma.xlsx")
	m.expectError("SELECT price FROM 'DIR/comma.xlsx'", "22P02", "cell B3", `"decimal"`)
	m.expect(`SELECT price FROM read_xlsx('DIR/comma.xlsx', "decimal" => ',') ORDER BY 1`, "[1.234]", "[3.050]")
	m.sheet("A1", sheetRow{"price"}, sheetRow{1.234}, sheetRow{2.345}).save("lone.xlsx")
	m.expect("SELECT sum(price) FROM 'DIR/lone.xlsx'", "[3.579]")

	const one = `<c><v>1.1000000000000001</v></c>`
	m.putXML("rich.xlsx", "", sheetXML(
		`<c><v>9007199254740993</v></c><c t="inlineStr"><is><r><t>a_x000D_</t></r><r><t>_x005F_x0041_</t></r><rPh><t>no</t></rPh></is></c>`))
	m.expect(`SELECT a, b = e'a\r_x0041_' FROM 'DIR/rich.xlsx'`, "[9007199254740993 t]")

	m.putXML("errors.xlsx", "", sheetXML(one+`<c><f>A2*2</f><v>2.2</v></c>`, one+`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`,
		`<c r="B4" t="e"><v>#N/A</v></c>`))
	m.expect("SELECT count(*), sum(a) FROM 'DIR/errors.xlsx'", "[3 2.2]")
	m.expectError("SELECT sum(b) FROM 'DIR/errors.xlsx'", "22P02", `cell B3 of sheet "S" holds the error #DIV/0!`)
	m.expect("SELECT count(*), sum(b) FROM read_xlsx('DIR/errors.xlsx', error_cells => 'null')", "[3 2.2]")

	m.putXML("unsaved.xlsx", "", sheetXML(one+`<c><f>A2*2</f><v/></c>`))
	m.putXML("zero.xlsx", `<calcPr fullCalcOnLoad="1"/>`, sheetXML(one+`<c><f>A2*2</f><v>0</v></c>`))
	for _, name := range []string{"unsaved", "zero"} {
		m.expectError("SELECT b FROM 'DIR/"+name+".xlsx'", "22P02", "cell B2", "has not been calculated")
	}
}

func TestWorkbooksInFolders(t *testing.T) {
	m := newMessenger(t)
	long := []sheetRow{{"n", "note"}}
	for n := range 6000 {
		long = append(long, sheetRow{n, strings.Repeat("x", 400)}) // several parts
	}
	m.sheet("A1", long...).save("t/year=2023/a.xlsx")
	m.sheet("B2", sheetRow{"n", "more"}, sheetRow{0.5, "yes"}).save("t/year=2024/a.xlsm")
	m.put("t/year=2023/~$a.xlsx", []byte("the mark of an open workbook"))
	m.expect("SELECT year, count(*), sum(n), count(more) FROM 'DIR/t' GROUP BY 1 ORDER BY 1",
		"[2023 6000 17997000.0 0]", "[2024 1 0.5 1]")
	m.expect("SELECT count(note) FROM 'DIR/t/*/*.xlsx'", "[6000]")

	m.put("mixed/a.csv", []byte("n\n1\n"))
	m.sheet("A1", sheetRow{"n"}, sheetRow{2}).save("mixed/a.xlsx")
	m.expectError("SELECT * FROM 'DIR/mixed'", "42804", `"DIR/mixed/a.xlsx" is xlsx, but other files of the table are csv`)
	m.expect("SELECT n FROM read_csv('DIR/mixed')", `NOTICE: file "DIR/mixed/a.xlsx" is left out...`, "[1]")
	m.expect("SELECT n FROM read_xlsx('DIR/mixed')", `NOTICE: file "DIR/mixed/a.csv" is left out...`, "[2]")
}

func TestDamagedWorkbooks(t *testing.T) {
	m := newMessenger(t)
	whole := sheetXML("<c><v>1</v></c>", "<c><v>2</v></c>")
	for i, c := range []struct{ sheet, code, cause string }{
		{whole[:strings.LastIndex(whole, "<row>")], "XX001", "cut short"},
		{sheetXML(`<c t="s"><v>5</v></c>`), "XX001", "cell A2: its text is missing"},
		{sheetXML(`<c r="B2"/><c r="A2"/>`), "XX001", `cell "A2" is out of place`},
		{sheetXML(strings.Repeat("<x>", 1000)), "54000", "nested more than"},
		{sheetXML("<c><v>" + strings.Repeat("1", 2<<20) + "</v></c>"), "54000", "longer than"},
		{sheetXML(strings.Repeat(" ", 40<<20)), "54000", "inflates"},
		{strings.Replace(sheetXML(`<c r="BHA1000000"><v>1</v></c>`), "</row><row>", `</row><row r="1000000">`, 1),
			"54000", "inflates"},
	} {
		name := fmt.Sprint(i, ".xlsx")
		m.putXML(name, "", c.sheet)
		m.expectError("SELECT * FROM 'DIR/"+name+"'", c.code, name, c.cause)
	}
	data := m.sheet("A1", orders...).bytes()
	m.put("short.xlsx", data[:len(data)/2])
	m.expectError("SELECT * FROM 'DIR/short.xlsx'", "XX001", "short.xlsx", "cut short")
}

func TestFilesAreNamedAsWhatTheyAre(t *testing.T) {
	m := newMessenger(t)
	const compound = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
	encrypted, err := excelize.Encrypt(m.sheet("A1", orders...).bytes(), &excelize.Options{Password: "secret"})
	m.check(err)
	for extension, c := range map[string]struct {
		data []byte
		kind string
	}{
		"orc":  {[]byte("ORC\x00\x00\x00 stripes ORC\x17"), "an ORC file"},
		"xls":  {[]byte(compound + "\x00\x00"), "an Excel 97-2003 workbook"},
		"xlsb": {m.archive("xl/workbook.bin", ""), "a binary Excel workbook"},
		"ods": {m.archive("mimetype", "application/vnd.oasis.opendocument.spreadsheet", "content.xml", ""),
			"an OpenDocument"},
		"xlsx": {encrypted, "an encrypted workbook"},
	} {
		for _, name := range []string{"own." + extension, "bare", "a.parquet", "a.csv", "a.xlsx", "a.avro", "a.arrow"} {
			name = extension + "/" + name
			m.put(name, c.data)
			m.expectError("SELECT * FROM 'DIR/"+name+"'", "0A000", `file "DIR/`+name+`" is `+c.kind)
		}
	}
	m.sheet("A1", orders...).save("download")
	m.expectError("SELECT * FROM 'DIR/download'", "XX001", "is an Excel workbook, but is read as parquet")
	m.expect("SELECT count(*) FROM read_xlsx('DIR/download')", "[3]")
}
