package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// A member of the archive that is larger than modestSize may inflate only so many times.
	modestSize   = 32 << 20
	maxInflation = 200
	// maxTags bounds a member that is parsed into a tree.
	maxTags = 1 << 20
)

// workbook is what a file says apart from its cells.
type workbook struct {
	// members are named in lower case, since references to them ignore it.
	members map[string]*zip.File
	tabs    []tab
	// sharedStrings names the member that holds the sheets' texts, if one does.
	sharedStrings string
	// styles has the meaning of a number in each of the cells' styles.
	styles   []meaning
	date1904 bool
	// uncalculated says that the writer left the formulas to whoever opens the file.
	uncalculated bool
}

// tab is a sheet that has cells, unlike a chart.
type tab struct {
	name, member string
	hidden       bool
}

// relationship leads from one member of the archive to another.
type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func openWorkbook(file objstore.Reader) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size())
	if errors.Is(err, zip.ErrFormat) {
		return nil, pgerror.New(pgerror.DataCorrupted, "it is not an Excel workbook, or is cut short").
			WithHint("If it is text under the name of a workbook, use read_csv.")
	}
	if err != nil {
		return nil, err
	}
	b := &workbook{members: map[string]*zip.File{}}
	for _, member := range archive.File {
		b.members[strings.ToLower(strings.ReplaceAll(member.Name, `\`, "/"))] = member
	}
	top, err := b.relationships("")
	if err != nil {
		return nil, err
	}
	main := targetOf(top, "officeDocument")
	related, err := b.relationships(main)
	if err != nil {
		return nil, err
	}
	b.sharedStrings = targetOf(related, "sharedStrings")
	return b, b.readIndex(main, related)
}

// relationships returns those of a member, or of the archive, with their targets as members' names.
func (b *workbook) relationships(member string) ([]relationship, error) {
	folder, name := path.Split(member)
	data, err := b.read(folder + "_rels/" + name + ".rels")
	if err != nil {
		return nil, err
	}
	var parsed struct{ Relationship []relationship }
	if err := xml.Unmarshal(data, &parsed); err != nil {
		return nil, err
	}
	for i := range parsed.Relationship {
		r := &parsed.Relationship[i]
		if !path.IsAbs(r.Target) {
			r.Target = path.Join("/", folder, r.Target)
		}
		r.Type, r.Target = path.Base(r.Type), strings.ToLower(r.Target[1:])
	}
	return parsed.Relationship, nil
}

func targetOf(related []relationship, kind string) string {
	for _, r := range related {
		if r.Type == kind {
			return r.Target
		}
	}
	return ""
}

// readIndex learns the sheets, the date system and the styles.
func (b *workbook) readIndex(main string, related []relationship) (err error) {
	defer format.CatchDamage(&err)
	index, err := b.openIndex(main, targetOf(related, "styles"))
	if err != nil {
		return err
	}
	defer index.Close()
	members := map[string]string{}
	for _, r := range related {
		members[r.ID] = r.Target
		if r.Type != "worksheet" {
			members[r.ID] = ""
		}
	}
	book := index.WorkBook
	for _, s := range book.Sheets.Sheet {
		member, known := members[s.ID]
		if !known {
			return fmt.Errorf("sheet \"%s\" is missing", s.Name)
		}
		if member != "" {
			b.tabs = append(b.tabs, tab{name: s.Name, member: member, hidden: cmp.Or(s.State, "visible") != "visible"})
		}
	}
	if len(b.tabs) == 0 {
		return pgerror.New(pgerror.DataCorrupted, "it is not a workbook, or has no sheet of cells")
	}
	b.date1904 = book.WorkbookPr != nil && book.WorkbookPr.Date1904
	b.uncalculated = book.CalcPr != nil && book.CalcPr.FullCalcOnLoad != nil && *book.CalcPr.FullCalcOnLoad
	b.styles = meaningsOfStyles(index)
	return nil
}

// openIndex shows excelize only the members that it needs, since it unpacks all that it is shown.
func (b *workbook) openIndex(main, styles string) (*excelize.File, error) {
	const top = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
		`<Relationship Type="` + excelize.SourceRelationshipOfficeDocument + `" Target="xl/workbook.xml"/></Relationships>`
	contents := map[string][]byte{"_rels/.rels": []byte(top)}
	for name, member := range map[string]string{"xl/workbook.xml": main, "xl/styles.xml": styles} {
		if member == "" {
			continue
		}
		var err error
		if contents[name], err = b.read(member); err != nil {
			return nil, err
		}
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, data := range contents {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(data); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return excelize.OpenReader(&packed)
}

func (b *workbook) open(name string) (io.ReadCloser, error) {
	member := b.members[name]
	if member == nil {
		return nil, pgerror.New(pgerror.DataCorrupted, "it is not an Excel workbook, or is damaged: it lacks \"%s\"", name)
	}
	if size := member.UncompressedSize64; size > modestSize && size/maxInflation > member.CompressedSize64 {
		return nil, pgerror.New(pgerror.ProgramLimitExceeded, "\"%s\" inflates from %d bytes to %d",
			member.Name, member.CompressedSize64, size)
	}
	return member.Open()
}

// read returns a member that is small enough to parse into a tree.
func (b *workbook) read(name string) ([]byte, error) {
	r, err := b.open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, modestSize))
	if len(data) == modestSize || bytes.Count(data, []byte("<")) > maxTags {
		return nil, pgerror.New(pgerror.ProgramLimitExceeded, "\"%s\" has more than %d MB or %d tags",
			name, modestSize>>20, maxTags)
	}
	return data, err
}
