package text

import (
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// InLanguage returns the name of the twin of upper, lower or initcap that follows the rules of
// a language, whose tag is its second argument. So ß becomes SS, and a Turkish i keeps its dot.
func InLanguage(name string) string { return name + " IN LANGUAGE" }

func languageFuncs() []*function.Func {
	twin := func(name string, newCaser func(language.Tag, ...cases.Option) cases.Caser) *function.Func {
		return &function.Func{
			Name: InLanguage(name), Args: params(types.Text, types.Text), Result: types.Text, Infallible: true,
			Row: func(c *function.Call, args []types.Value) (types.Value, error) {
				if c.State == nil {
					c.State = newCaser(language.Make(args[1].Clone().S))
				}
				mapped := c.State.(cases.Caser).String(args[0].S)
				return types.TextValue(mapped), types.CheckSize(len(mapped))
			},
		}
	}
	return []*function.Func{twin("upper", cases.Upper), twin("lower", cases.Lower), twin("initcap", cases.Title)}
}
