package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/textfile"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// NewReader implements [format.Format].
func (w *workbooks) NewReader(account *memory.Account) format.Reader {
	text := w.text.NewReader(account)
	return &reader{Reader: text, Vetter: text.(format.Vetter), workbooks: w, account: account}
}

// reader holds the text of one file's sheet, for a reader of text.
type reader struct {
	format.Reader
	format.Vetter
	workbooks *workbooks
	account   *memory.Account

	path  string
	sheet *sheet
}

func (r *reader) Open(ctx context.Context, req format.OpenRequest) (bool, error) {
	if len(req.Wanted) == 0 {
		return r.Reader.Open(ctx, req) // which only counts
	}
	if r.sheet == nil || r.path != req.Path {
		r.dropSheet()
		s, err := r.workbooks.load(ctx, req.File, r.account)
		if err != nil {
			return false, format.Blame("Excel", req.Path, err)
		}
		r.path, r.sheet = req.Path, s
	}
	req.File = &sheetFile{sheet: r.sheet, wanted: req.Wanted, types: req.Types}
	req.Path = r.sheet.label(req.Path)
	return r.Reader.Open(ctx, req)
}

func (r *reader) dropSheet() {
	if r.sheet != nil {
		r.sheet.free()
		r.sheet = nil
	}
}

func (r *reader) Close() {
	r.Reader.Close()
	r.dropSheet()
}

// flaw is a cell that must not be read as it was rendered, at an offset in the text.
type flaw struct {
	cell
	offset int64
}

// sheetFile is a sheet's text as a file. Reading fails at a flaw in a wanted
// column, so one in another column, or in a title or a total, stops no query.
type sheetFile struct {
	sheet  *sheet
	wanted []int
	types  []types.Type
}

func (f *sheetFile) Size() int64 { return int64(len(f.sheet.text)) }

func (*sheetFile) Close() error { return nil }

func (f *sheetFile) ReadAt(p []byte, offset int64) (int, error) {
	s := f.sheet
	first, _ := slices.BinarySearchFunc(s.flaws, offset, func(f flaw, offset int64) int {
		return cmp.Compare(f.offset, offset)
	})
	for _, flaw := range s.flaws[first:] {
		if flaw.offset >= offset+int64(len(p)) {
			break
		}
		i := slices.Index(f.wanted, int(int32(flaw.column)-s.left))
		if i >= 0 && (flaw.kind != kindText || f.types[i].Category() == types.CategoryNumeric) {
			return 0, s.explain(flaw.cell)
		}
	}
	return bytes.NewReader(s.text).ReadAt(p, offset)
}

func (s *sheet) explain(c cell) error {
	const orNull = `set the option "error_cells" to 'null' to read such cells as NULL`
	code, value := pgerror.InvalidTextRepresentation, textfile.Excerpt(s.value(c))
	var cause string
	switch c.kind {
	case kindError:
		cause = "holds the error " + value + "; " + orNull
	case kindUncalculated:
		cause = "holds a formula that has not been calculated; save the file from a spreadsheet program, or " + orNull
	case kindBadDate:
		code, cause = pgerror.DatetimeFieldOverflow, "is formatted as a date, but no day has the number "+value+"; "+orNull
	case kindCovered:
		cause = "is merged with the number " + value + ` above it; set the option "merged_cells" to 'repeat' or 'once'`
	default:
		cause = `holds the text "` + value + `", whose decimal mark is ambiguous; set the option "decimal" to '.' or ','`
	}
	return pgerror.New(code, "cell %s of sheet \"%s\" %s", c.name(), s.name, cause)
}
