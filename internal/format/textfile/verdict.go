package textfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// HeaderOption is the option whose Finding says whether a file has a header.
const HeaderOption = "header"

// Finding is the value that a Grammar took for an option that was not given.
type Finding struct {
	Value string
	// Proven says that the file allows no other value. If not, another file of
	// the table may decide.
	Proven bool
}

// Agree implements [format.Guesser]. What one file proves holds for those that
// prove nothing. The dialect comes first, since the header depends on it.
func (f *Format) Agree(described []*format.File, names []string) ([]map[string]string, error) {
	files, proven := make([]*evidence, len(described)), map[string]string{}
	for i, d := range slices.Backward(described) {
		files[i] = d.Evidence.(*evidence)
		for option, found := range files[i].shape.Findings {
			if found.Proven && option != HeaderOption {
				proven[option] = found.Value
			}
		}
	}
	more, agreed := make([]map[string]string, len(files)), true
	for i, e := range files {
		for option, value := range proven {
			if found, ok := e.shape.Findings[option]; ok && !found.Proven && found.Value != value {
				if more[i] == nil {
					more[i] = map[string]string{}
				}
				more[i][option], agreed = value, false
			}
		}
	}
	if !agreed {
		return more, nil
	}
	return more, cmp.Or(agreeOnHeader(files, names, more), f.checkTypesOption(files))
}

// agreeOnHeader asks for files that prove nothing to be read without a header,
// if the table has none. Otherwise their first rows must be like its header.
func agreeOnHeader(files []*evidence, names []string, more []map[string]string) error {
	var headed, bare *evidence
	var open []int
	for i, e := range files {
		switch found, ok := e.shape.Findings[HeaderOption]; {
		case ok && !found.Proven:
			open = append(open, i)
		case ok && e.shape.Unnamed:
			bare = cmp.Or(bare, e)
		case ok:
			headed = cmp.Or(headed, e)
		}
	}
	if headed != nil && bare != nil && len(names) == 0 {
		return pgerror.New(pgerror.BadCopyFileFormat, "file \"%s\" has a header, but file \"%s\" seems to have none; "+
			"set the option \"header\", or give the table a column list", headed.path, bare.path)
	}
	numbered := len(names) > 0 && names[0] == "column1" && (len(names) == 1 || names[1] == "column2")
	for n, i := range open {
		e, peer := files[i], cmp.Or(headed, files[open[(n+1)%len(open)]])
		switch {
		case overlap(e.names, names), headed != nil && overlap(e.names, headed.names):
		case headed == nil && (bare != nil || numbered):
			more[i] = map[string]string{HeaderOption: "false"}
		case e.doubt != nil && (peer == e || !slices.Equal(e.names, peer.names)):
			return e.doubt
		case peer != e && !overlap(e.names, peer.names):
			return pgerror.New(pgerror.BadCopyFileFormat, "the first row of file \"%s\" is unlike that of file \"%s\", "+
				"so it may be a header or data; set the option \"header\"", e.path, peer.path)
		}
	}
	return nil
}

// overlap reports whether two lists share most names of the shorter.
func overlap(a, b []string) bool {
	if slices.Equal(a, b) {
		return true
	}
	known, shared := map[string]bool{}, 0
	for _, name := range a {
		known[strings.ToLower(name)] = name != ""
	}
	for _, name := range b {
		if known[strings.ToLower(name)] {
			shared++
		}
	}
	return 2*shared > min(len(a), len(b))
}

// checkTypesOption refuses a type for a column that no file has.
func (f *Format) checkTypesOption(files []*evidence) error {
	unused, path := maps.Clone(f.Options.types), ""
	for _, e := range files {
		for _, name := range e.names {
			delete(unused, strings.ToLower(name))
			path = e.path
		}
	}
	if len(unused) == 0 || path == "" {
		return nil
	}
	return pgerror.New(pgerror.UndefinedColumn, "file \"%s\" has no column \"%s\", which the option \"types\" names",
		path, slices.Min(slices.Collect(maps.Keys(unused))))
}

// Settle implements [format.Guesser]. It judges each column as if all its values
// were in one file.
func (f *Format) Settle(described []*format.File, columns []format.TableColumn) []*format.File {
	files := make([]*format.File, len(described))
	for i, d := range described {
		files[i] = new(*d)
		files[i].Columns = slices.Clone(d.Columns)
		files[i].Remarks = slices.DeleteFunc(slices.Clone(d.Remarks), func(r format.Remark) bool {
			return r.Column != format.WholeFile
		})
	}
	for _, c := range columns {
		f.settleColumn(files, c)
	}
	return files
}

func (f *Format) settleColumn(files []*format.File, c format.TableColumn) {
	first := slices.IndexFunc(c.Positions, func(at int) bool { return at >= 0 })
	if first < 0 {
		return
	}
	var all Guess
	for i, at := range c.Positions {
		if at >= 0 {
			all.merge(&files[i].Evidence.(*evidence).guesses[at], nil)
		}
	}
	e, at := files[first].Evidence.(*evidence), c.Positions[first]
	spelled := f.Options.spelling.or(all.proven())
	t := all.result(spelled)
	if f.Grammar.Typed() {
		t = all.typedResult(spelled)
	}
	given, isGiven := f.Options.types[strings.ToLower(e.names[at])]
	if isGiven {
		t = given
	} else if f.Options.allText {
		t = types.Text
	} else if remark, ok := all.remark(cmp.Or(all.culprit.path, e.path), e.names[at], t); ok {
		remark.Column = at
		files[first].Remarks = append(files[first].Remarks, remark)
	}
	outgrown := !isGiven && !c.Stored.Is(types.KindUnknown) && (!all.fits(c.Stored) || all.mayBeLists())
	for i, at := range c.Positions {
		if at < 0 {
			continue
		}
		e := files[i].Evidence.(*evidence)
		own := &e.guesses[at]
		// Files that contradict each other can still be read in a declared type, each by its own proof.
		l := columnLayout{Spelling: spelled.or(own.proven()), Currency: all.currency}
		if l.Spelling.Mark == 0 && e.shape.BetweenCommas && !own.point.grouped || outgrown && all.mayBeLists() {
			l.Spelling.Mark = '.'
		}
		l.OpenCentury = all.openCentury&l.Spelling.Orders != 0
		l.Checked = outgrown && (!own.fits(c.Stored) || own.currency != 0 || own.mayBeLists())
		files[i].Columns[at].Type, files[i].Columns[at].Layout = t, l.encode(e.names[at])
	}
}
