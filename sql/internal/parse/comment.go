package parse

import "strings"

// Comments returns the stretches between the tokens of text that hold comments.
// It returns none if text cannot be cut into tokens.
func Comments(text string) []string {
	tokens, err := scan(text)
	if err != nil {
		return nil
	}
	var comments []string
	from := 0
	for _, t := range append(tokens, token{start: len(text)}) {
		if gap := strings.TrimSpace(text[min(from, t.start):t.start]); gap != "" {
			comments = append(comments, gap)
		}
		from = t.end()
	}
	return comments
}
