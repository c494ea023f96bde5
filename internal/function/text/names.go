package text

import "strings"

// SplitNames reads identifiers between separators. One in double quotes keeps
// its case, and the others are folded to lower case.
func SplitNames(text string, separator byte) (list []string, ok bool) {
	for text = strings.TrimSpace(text); text != ""; {
		var name string
		if name, text, ok = cutName(text, separator); !ok {
			return nil, false
		}
		list = append(list, name)
		if text = strings.TrimSpace(text); text == "" {
			break
		}
		if text[0] != separator || len(text) == 1 {
			return nil, false
		}
		text = strings.TrimSpace(text[1:])
	}
	return list, true
}

func cutName(text string, separator byte) (name, rest string, ok bool) {
	if text[0] != '"' {
		end := strings.IndexAny(text+" ", " \t\r\n"+string(separator))
		return strings.Map(foldASCII, text[:end]), text[end:], end > 0
	}
	for end := 1; end < len(text); end++ {
		if strings.HasPrefix(text[end:], `""`) {
			end++
		} else if text[end] == '"' {
			return strings.ReplaceAll(text[1:end], `""`, `"`), text[end+1:], true
		}
	}
	return "", "", false
}

func foldASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
