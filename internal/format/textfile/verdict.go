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
		more[i] = map[string]string{}
		for option, value := range proven {
			if found, ok := e.shape.Findings[option]; ok && !found.Proven && found.Value != value {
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
	var named []int // the files that seem to have a header
	for i, e := range files {
		found, guessed := e.shape.Findings[HeaderOption]
		if guessed && e.shape.Unnamed {
			bare = cmp.Or(bare, e)
		} else if guessed {
			named = append(named, i)
			if found.Proven && (headed == nil || e.resembles(names)) {
				headed = e
			}
		}
	}
	numbered := len(names) > 0 && names[0] == "column1" && (len(names) == 1 || names[1] == "column2")
	for n, i := range named {
		e, peer := files[i], cmp.Or(bare, headed, files[named[(n+1)%len(named)]])
		switch {
		case e.resembles(names):
		case headed == nil && (bare != nil || numbered):
			more[i][HeaderOption] = "false"
		case headed == nil && e.shape.Doubt != nil && (peer == e || !slices.Equal(e.names, peer.names)):
			return e.shape.Doubt
		case !e.resembles(peer.names):
			return pgerror.New(pgerror.BadCopyFileFormat, `the first row of file "%s" is unlike that of file "%s", `+
				`so it may be a header or data; set the option "header"`, e.path, peer.path)
		}
	}
	return nil
}

// resembles reports whether the file's first row shares most names of the shorter
// list with a header. One is enough if the row is plainly a header too.
func (e *evidence) resembles(header []string) bool {
	if slices.Equal(e.names, header) {
		return true
	}
	shared := 0
	for _, name := range e.names {
		if name != "" && hasName(header, name) {
			shared++
		}
	}
	return shared > 0 && e.shape.Findings[HeaderOption].Proven || 2*shared > min(len(e.names), len(header))
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// checkTypesOption refuses a type for a column that no file has.
func (f *Format) checkTypesOption(files []*evidence) error {
	for _, name := range slices.Sorted(maps.Keys(f.Options.types)) {
		has := func(e *evidence) bool { return hasName(e.names, name) }
		if len(files) > 0 && len(files[0].names) > 0 && !slices.ContainsFunc(files, has) {
			return pgerror.New(pgerror.UndefinedColumn,
				`file "%s" has no column "%s", which the option "types" names`, files[0].path, name)
		}
	}
	return nil
}

// Settle implements [format.Guesser]. It judges each column as if all its values
// were in one file.
func (f *Format) Settle(described []*format.File, columns []format.TableColumn) []*format.File {
	files := make([]*format.File, len(described))
	for i, d := range described {
		files[i] = new(*d)
		files[i].Columns = slices.Clone(d.Columns)
		files[i].Remarks = slices.Clone(d.Remarks)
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
