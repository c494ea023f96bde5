// Package xlsx reads one sheet of an Excel workbook as a table.
//
// People lay a sheet out as they do a CSV file, with a title, a header and a
// total, and type some numbers and dates as text. So the sheet is rendered as CSV
// in memory, a line for each row, and package csv judges and converts that. Both
// formats then have one set of rules and options.
//
//	workbook.go   the archive, its sheets and its styles, which excelize reads
//	choose.go     which sheet is the table
//	scan.go       a sheet's XML, as cells
//	value.go      a cell's value, in a spelling that has one reading
//	render.go     the cells, as text
//
// Cells are not taken from excelize. Its row iterator tells neither their types
// nor their styles and takes damage for the end of the sheet, and its other
// methods hold all of a sheet's grid in memory that cannot be accounted.
package xlsx

import (
	"context"
	"fmt"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/textfile"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxSheetMemory bounds what describing a sheet takes, which no query pays for.
const maxSheetMemory = 2 << 30

// workbooks implements [format.Format]. The verdict on a table's files is that on their text.
type workbooks struct {
	format.Guesser
	text    *textfile.Format
	options options
}

// New returns the format with the given options.
func New(given map[string]string) (format.Format, error) {
	o, forText, err := parseOptions(given)
	if err != nil {
		return nil, err
	}
	text, err := newTextFormat(forText)
	if err != nil {
		return nil, err
	}
	return &workbooks{Guesser: text, text: text, options: o}, nil
}

// Describe implements [format.Format].
func (w *workbooks) Describe(file objstore.Reader, path string) (described *format.File, err error) {
	work := func() error {
		described, err = w.describe(file, path)
		return err
	}
	// The slots also bound how many sheets are in memory at once.
	if metered, ok := file.(format.MeteredFile); ok {
		err = metered.Compute(work)
	} else {
		err = work()
	}
	return described, err
}

func (w *workbooks) describe(file objstore.Reader, path string) (*format.File, error) {
	account := memory.NewPool(maxSheetMemory).Open()
	defer account.Close()
	// The reads of a file to describe end with its statement.
	s, err := w.load(context.Background(), file, account)
	if code := pgerror.CodeOf(err); code == pgerror.OutOfMemory || code == pgerror.ConfigurationLimitExceeded {
		err = pgerror.New(pgerror.ProgramLimitExceeded, "the sheet inflates to more than %d GB", maxSheetMemory>>30).
			WithHint("Read a part of it with the option \"range\".")
	}
	if err != nil {
		return nil, format.Blame("Excel", path, err)
	}
	defer s.free()
	described, err := w.text.Describe(&sheetFile{sheet: s}, s.label(path))
	if err != nil {
		return nil, err
	}
	described.Sequential = true
	if len(s.passedOver) > 0 {
		text := fmt.Sprintf("file \"%s\": only sheet \"%s\" is read; set the option \"sheet\" to read %s",
			path, s.name, listNames(s.passedOver))
		described.Remarks = append(described.Remarks, format.Remark{Column: format.WholeFile, Text: text})
	}
	return described, nil
}

// load renders the sheet that the options choose.
func (w *workbooks) load(ctx context.Context, file objstore.Reader, account *memory.Account) (*sheet, error) {
	book, err := openWorkbook(format.NewBuffered(ctx, file))
	if err != nil {
		return nil, err
	}
	chosen, passedOver, err := book.choose(w.options.sheet)
	if err != nil {
		return nil, err
	}
	s := &sheet{account: account, options: &w.options, name: chosen.name, passedOver: passedOver}
	if err = s.scan(book, chosen); err == nil {
		err = s.render(ctx)
	}
	if err != nil {
		s.free()
		return nil, err
	}
	return s, nil
}
