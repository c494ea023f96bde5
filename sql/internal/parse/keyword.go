package parse

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// Keyword is a word that the grammar knows.
type Keyword struct {
	Word string
	Kind pg.KeywordKind
	// BareLabel says that it can name a column without AS.
	BareLabel bool
}

// Keywords returns the keywords in order. The library does not list them, but
// its tokens are named after them, so its scanner is asked about each name.
func Keywords() ([]Keyword, error) {
	var keywords []Keyword
	for _, name := range slices.Sorted(maps.Keys(pg.Token_value)) {
		word := strings.ToLower(strings.TrimSuffix(name, "_P"))
		encoded, err := scanTokens(word)
		if err != nil {
			return nil, err
		}
		var result pg.ScanResult
		if err := proto.Unmarshal(encoded, &result); err != nil {
			return nil, err
		}
		if kind := result.Tokens[0].KeywordKind; kind != pg.KeywordKind_NO_KEYWORD {
			raws, err := standard("SELECT 1 " + word)
			bare := err == nil && raws[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Name == word
			keywords = append(keywords, Keyword{word, kind, bare})
		}
	}
	slices.SortFunc(keywords, func(a, b Keyword) int { return strings.Compare(a.Word, b.Word) })
	return keywords, nil
}
