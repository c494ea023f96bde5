package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	engine    = "postgresql" // the name that skipif and onlyif know us by
	separator = "----"
)

var (
	sqlState    = regexp.MustCompile(`^[0-9A-Z]{5}$`)
	typeLetters = regexp.MustCompile(`^[ITRFD]+$`)
)

// Parse parses a script's text. Errors begin with name and a line number.
func Parse(name, text string) (*Script, error) {
	s := &Script{lines: strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")}
	skip := false
	for i := 0; i < len(s.lines); i++ {
		words := strings.Fields(s.lines[i])
		switch {
		case len(words) == 0 || strings.HasPrefix(words[0], "#"):
			continue
		case words[0] == "skipif" && len(words) > 1:
			skip = skip || words[1] == engine
			continue
		case words[0] == "onlyif" && len(words) > 1:
			skip = skip || words[1] != engine
			continue
		case words[0] == "halt":
			if !skip {
				return s, nil
			}
		case words[0] == "hash-threshold":
		default:
			r, err := parseRecord(s.lines, i)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
			}
			if !skip {
				s.Records = append(s.Records, r)
			}
			i = r.end
		}
		skip = false
	}
	return s, nil
}

// parseRecord parses the record whose head line is lines[head].
func parseRecord(lines []string, head int) (Record, error) {
	r, err := parseHead(lines[head])
	if err != nil {
		return Record{}, err
	}
	r.Line = head + 1
	r.end = len(lines)
	if n := slices.Index(lines[head:], ""); n >= 0 {
		r.end = head + n
	}
	r.sqlEnd = r.end
	if n := slices.Index(lines[head:r.end], separator); n >= 0 && r.Kind == Query {
		r.sqlEnd = head + n
		r.Expected = lines[r.sqlEnd+1 : r.end]
	}
	r.SQL = strings.Join(lines[head+1:r.sqlEnd], "\n")
	if r.SQL == "" {
		return Record{}, errors.New("the record has no SQL")
	}
	return r, nil
}

func parseHead(line string) (Record, error) {
	words := strings.Fields(line)
	switch {
	case slices.Equal(words, []string{"statement", "ok"}):
		return Record{Kind: StatementOK}, nil
	case slices.Equal(words, []string{"statement", "error"}):
		return Record{Kind: StatementError}, nil
	case len(words) == 3 && words[0] == "statement" && words[1] == "error":
		if !sqlState.MatchString(words[2]) {
			return Record{}, fmt.Errorf("%q is not a SQLSTATE", words[2])
		}
		return Record{Kind: StatementError, Code: words[2]}, nil
	case words[0] == "query" && len(words) > 1:
		r := Record{Kind: Query, Types: words[1], Sort: NoSort}
		if !typeLetters.MatchString(r.Types) {
			return Record{}, fmt.Errorf("column types %q: want letters from I, T, R, F and D", r.Types)
		}
		if len(words) > 2 {
			r.Sort = Sort(words[2])
		}
		if r.Sort != NoSort && r.Sort != RowSort && r.Sort != ValueSort {
			return Record{}, fmt.Errorf("sort mode %q: want nosort, rowsort or valuesort", r.Sort)
		}
		return r, nil
	}
	return Record{}, fmt.Errorf("unknown head line %q", line)
}
