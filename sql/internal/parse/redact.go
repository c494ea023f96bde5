package parse

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// mask stands for a secret of any length.
const mask = "'********'"

// secretWords are parts of the words that a secret follows: PASSWORD,
// MySQL's IDENTIFIED BY, and options such as secret_access_key.
var secretWords = []string{"password", "identified", "secret", "token"}

var secretWord = regexp.MustCompile("(?i)" + strings.Join(secretWords, "|"))

// innerPassword finds a password within a string: a connection string's, or that of a statement in a body of DO.
var innerPassword = regexp.MustCompile(`(?i)password(\s*(=|--|/\*)|\s+(e|u&)?['$%])`)

// commentedSecret finds a comment that may hold a secret. Tokens and secrets are
// common subjects of queries too, so those words count only before a value.
var commentedSecret = regexp.MustCompile(`(?i)password|identified\W+(by|with)|(secret|token)\w*\s*([=:'"$]|is\b)`)

// Redact returns text with a mask in place of each password or other secret.
// It is meant for text that does not parse too, as a mistyped ALTER ROLE.
func Redact(text string) string {
	if !mentionsSecret(text) {
		return text
	}
	tokens, err := scan(text)
	if err != nil { // as with a missing quote: there is no telling where the secret ends
		return text[:secretWord.FindStringIndex(text)[1]] + " " + mask
	}
	whole := span{text, tokens, len(text)}
	secrets := whole.secrets()
	var redacted strings.Builder
	from := 0
	for i := range len(tokens) + 1 {
		t := whole.at(i)
		// A comment has no grammar, so it goes whole. One that stands near a secret may hold its old value.
		gap := text[from:t.start]
		comments := strings.TrimSpace(gap)
		if comments != "" && (len(secrets) > 0 || commentedSecret.MatchString(gap)) {
			gap = strings.Replace(gap, comments, "/* "+mask+" */", 1)
		}
		redacted.WriteString(gap)
		// The scanner does not say where a string of Unicode escapes ends, so it takes its comments along.
		isOpenEnded := t.isAny(pg.Token_USCONST, pg.Token_UIDENT)
		if from = t.end(); isOpenEnded {
			from = whole.at(i + 1).start
		}
		if secrets[t.start] || isOpenEnded && commentedSecret.MatchString(text[t.start:from]) {
			redacted.WriteString(mask)
		} else {
			redacted.WriteString(text[t.start:from])
		}
	}
	return redacted.String()
}

// secrets returns where the tokens start that are to be masked.
func (s span) secrets() map[int]bool {
	starts := map[int]bool{}
	for _, statement := range s.statements() {
		for i, t := range statement.tokens {
			if statement.holdsSecretAt(i) {
				starts[t.start] = true
			}
		}
	}
	// In MySQL's dialect, # starts a comment that lasts for its line.
	lineEnd, isSecret := 0, false
	for _, t := range s.tokens {
		if t.start >= lineEnd && t.text != "" && strings.Trim(t.text, "#") == "" {
			line, _, _ := strings.Cut(s.text[t.start:], "\n")
			lineEnd, isSecret = t.start+len(line), commentedSecret.MatchString(line)
		} else if t.start < lineEnd && isSecret {
			starts[t.start] = true
		}
	}
	return starts
}

// discreet returns a syntax error in text with a mask where it quotes a secret,
// since clients log their errors. Its position still shows the place.
func discreet(text string, err error) error {
	e := pgerror.From(err)
	if cause, near, quotes := strings.Cut(e.Message, ` at or near "`); quotes && !strings.Contains(Redact(text), strings.TrimSuffix(near, `"`)) {
		e.Message = cause + ` at or near "` + mask + `"`
		return e
	}
	return err
}

// holdsSecretAt reports whether the ith token of a statement is to be masked.
func (s span) holdsSecretAt(i int) bool {
	word, t := s.at(i-1), s.at(i)
	if slices.Contains([]string{"=", "=>", ":="}, word.text) || word.is("by") {
		word = s.at(i - 2)
	}
	switch {
	case t.isString() && innerPassword.MatchString(t.text):
		return true
	case !mentionsSecret(word.text) || t.is("null"):
		return false
	case t.isString() || t.kind == pg.Token_USCONST:
		return true
	}
	// A password in the wrong quotes, or in none, is still a password.
	return word.is("password") && t.text != "=" && (s.at(1).is("role") || s.at(1).is("user") || s.at(1).is("group"))
}

func mentionsSecret(text string) bool { return mentions(text, secretWords...) }
