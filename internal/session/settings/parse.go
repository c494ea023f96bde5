package settings

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// assigner checks a setting's new value, stores it in v if the engine acts on
// it, and returns it as SHOW spells it.
type assigner func(d *Definition, v *Values, text string) (string, error)

func invalid(d *Definition, text string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, "invalid value for parameter \"%s\": \"%s\"", d.Name, text)
}

func anyText(_ *Definition, _ *Values, text string) (string, error) { return text, nil }

func onOff(b bool) string {
	if b {
		return "on"
	}
	return "off"
}

// boolean accepts PostgreSQL's spellings of true and false. field may be nil.
func boolean(field func(*Values) *bool) assigner {
	return func(d *Definition, v *Values, text string) (string, error) {
		value, err := types.Parse(types.Bool, text, &v.Types)
		if err != nil {
			return "", pgerror.New(pgerror.InvalidParameterValue, "parameter \"%s\" requires a Boolean value", d.Name)
		}
		if field != nil {
			*field(v) = value.Bool()
		}
		return onOff(value.Bool()), nil
	}
}

// choice accepts one of the definition's Choices. field may be nil.
func choice[T ~string](field func(*Values) *T) assigner {
	return func(d *Definition, v *Values, text string) (string, error) {
		chosen := strings.ToLower(text)
		if !slices.Contains(d.Choices, chosen) {
			return "", invalid(d, text).WithHint("Available values: %s.", strings.Join(d.Choices, ", "))
		}
		if field != nil {
			*field(v) = T(chosen)
		}
		return chosen, nil
	}
}

// onlyDefault narrows a setting that would change results if it were ignored.
func onlyDefault(assign assigner) assigner {
	return func(d *Definition, v *Values, text string) (string, error) {
		text, err := assign(d, v, text)
		if err == nil && !strings.EqualFold(text, d.Default) {
			return "", pgerror.Unsupported("%s = %s", d.Name, text)
		}
		return d.Default, err
	}
}

type unit struct {
	suffix string
	size   float64
}

// The units of a quantity, largest first. The one of size 1 is implied.
var (
	milliseconds = []unit{{"d", 86_400_000}, {"h", 3_600_000}, {"min", 60_000}, {"s", 1000}, {"ms", 1}, {"us", 0.001}}
	kilobytes    = []unit{{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / 1024}}
)

// parseQuantity reads a number with an optional unit, rounded to an integer.
func parseQuantity(text string, units []unit) (float64, bool) {
	number := strings.TrimRight(strings.TrimSpace(text), "BGMTdhikmnsu")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if suffix := strings.TrimSpace(text)[len(number):]; suffix != "" {
		i := slices.IndexFunc(units, func(u unit) bool { return u.suffix == suffix })
		if i < 0 {
			return 0, false
		}
		n *= units[i].size
	}
	return math.RoundToEven(n), err == nil && !math.IsNaN(n)
}

// integer accepts a quantity within limits. store may be nil.
func integer(least, most int, store func(*Values, int)) assigner {
	return func(d *Definition, v *Values, text string) (string, error) {
		n, ok := parseQuantity(text, d.units)
		if !ok {
			return "", invalid(d, text)
		}
		if n < float64(least) || n > float64(most) {
			return "", pgerror.New(pgerror.InvalidParameterValue,
				"%s is outside the valid range for parameter \"%s\" (%d .. %d)", text, d.Name, least, most)
		}
		if store != nil {
			store(v, int(n))
		}
		for _, u := range d.units {
			if n > 0 && math.Mod(n, u.size) == 0 {
				return strconv.Itoa(int(n/u.size)) + u.suffix, nil
			}
		}
		return strconv.Itoa(int(n)), nil
	}
}

func timeout(field func(*Values) *time.Duration) assigner {
	return integer(0, math.MaxInt32, func(v *Values, n int) { *field(v) = time.Duration(n) * time.Millisecond })
}

// names accepts a list of identifiers between commas.
func names(field func(*Values) *[]string) assigner {
	return func(d *Definition, v *Values, given string) (string, error) {
		list, ok := text.SplitNames(given, ',')
		if !ok {
			return "", invalid(d, given).WithDetail("List syntax is invalid.")
		}
		*field(v) = list
		return given, nil
	}
}
