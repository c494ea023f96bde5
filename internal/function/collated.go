package function

import (
	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/types"
)

// ASCIIName returns the name of a function's twin for the collations that know only ASCII.
func ASCIIName(name string) string { return name + ` COLLATE "C"` }

// WithASCIITwins returns funcs, and a twin of each that has UsesCtype set. A
// plan names its functions, so the twin carries the collation to every node.
func WithASCIITwins(funcs []*Func) []*Func {
	for _, f := range funcs {
		if f.UsesCtype {
			funcs = append(funcs, asciiTwin(f))
		}
	}
	return funcs
}

func asciiTwin(f *Func) *Func {
	twin := *f
	twin.Name = ASCIIName(f.Name)
	twin.Doc = ""
	twin.UsesCtype = false
	if f.Set != nil {
		twin.Set = func(c *Call, args []types.Value, out SetWriter) error {
			c.Ctype = collation.ASCII
			return f.Set(c, args, out)
		}
		return &twin
	}
	twin.Row = nil
	twin.Compile = func(c *Call) (Kernel, error) {
		c.Ctype = collation.ASCII
		return f.Kernel(c)
	}
	return &twin
}
