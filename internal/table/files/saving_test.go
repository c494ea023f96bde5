package files

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// These tests save the sample files as people, Windows and spreadsheets do, and
// expect the clean file's table. TestTextErrors has the ways that are refused.

// saved is the text of a file.
type saved string

func sampleFile(t *testing.T, name string) saved {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return saved(text)
}

func (s saved) with(pairs ...string) saved {
	return saved(strings.NewReplacer(pairs...).Replace(string(s)))
}

func (s saved) rewrite(pattern, replacement string) saved {
	return saved(regexp.MustCompile(pattern).ReplaceAllString(string(s), replacement))
}

func (s saved) in(e encoding.Encoding) saved {
	out, _ := e.NewEncoder().String(string(s))
	return saved(out)
}

// separated writes CSV again with another separator, and the given values in quotes.
func (s saved) separated(separator string, quoted func(value string) bool) (out saved) {
	records, _ := csv.NewReader(strings.NewReader(string(s))).ReadAll()
	for _, record := range records {
		for i, value := range record {
			if quoted(value) {
				record[i] = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
			}
		}
		out += saved(strings.Join(record, separator) + "\n")
	}
	return out
}

// waysOfSavingText are those that do not depend on the format.
func waysOfSavingText(clean saved) map[string]saved {
	return map[string]saved{
		"clean":           clean,
		"no last break":   clean[:len(clean)-1],
		"CRLF":            clean.with("\n", "\r\n"),
		"CR":              clean.with("\n", "\r"),
		"mixed line ends": saved(strings.Replace(string(clean), "\n", "\r\n", 2)),
		"blank lines":     "\n" + clean.with("\n", "\n\n   \n"),
		"BOM":             "\uFEFF" + clean,
		"UTF-16LE":        clean.in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":        clean.in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzip":            saved(gzipped(string(clean.in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))))),
		"zstd":            saved(zstandard("\uFEFF" + string(clean))),
		"spaced times":    clean.rewrite(`(\d)T(\d)`, "$1 $2"),
		"zero offsets":    clean.rewrite(`(\d)Z`, "$1+0000"),
		"other offset":    clean.with("09:30:00Z", "15:00:00+05:30"),
		"day first":       clean.rewrite(`(\d{4})-(\d\d)-(\d\d)([,"])`, "$3/$2/$1$4"),
		"month first":     clean.rewrite(`(\d{4})-0?(\d+)-0?(\d+)([,"])`, "$2/$3/$1$4"),
		"dotted dates":    clean.rewrite(`(\d{4})-(\d\d)-(\d\d)([,"])`, "$3.$2.$1$4"),
		"year and slash":  clean.rewrite(`(\d{4})-(\d\d)-(\d\d)([,"])`, "$1/$2/$3$4"),
	}
}

func TestWaysOfSavingCSV(t *testing.T) {
	clean := sampleFile(t, "orders.csv")
	header, body, _ := strings.Cut(string(clean), "\n")
	needed := func(value string) bool { return strings.Contains(value, `"`) }
	semicolons, ways := clean.separated(";", needed), waysOfSavingText(clean)
	german := semicolons.rewrite(`(\d)\.(\d)`, "$1,$2")
	for name, text := range map[string]saved{
		"semicolons":         semicolons,
		"tabs":               clean.separated("\t", needed),
		"bars":               clean.separated("|", needed),
		"separator line":     "sep=;\n" + semicolons,
		"all quoted":         clean.separated(",", func(string) bool { return true }),
		"single quotes":      clean.with(`""`, `"`, `"`, "'", "customer", "'customer'"),
		"backslashes":        clean.with(`""thanks""`, `\"thanks\"`),
		"space after comma":  clean.separated(", ", func(value string) bool { return strings.ContainsAny(value, `",`) }),
		"space before bare":  clean.rewrite(`,([^" \n])`, ", $1"),
		"spaced header":      saved(header).with(",", " ,") + " \n" + saved(body),
		"spaced number":      clean.with("18.00", " 18.00 "),
		"trailing separator": clean.with("\n", ",\n"),
		"longer rows":        saved(header) + "\n" + saved(body).with("\n", ",,\n"),
		"longer header":      saved(header + ",,\n" + body),
		"rows of separators": clean.with("\n", "\n,,,,,,,,,\n"),
		"title":              "Sales, by day\n\n" + clean,
		"padded title":       "Sales,,,,,,,,,\n,,,,,,,,,\n" + clean,
		"comments":           "# Exported: 2024-12-31\n# Source: shop\n" + clean,
		"groups of columns":  "Who,,,,Values,,,,,\n" + clean,
		"total":              clean + "Total,,,,1250.25,14.9,,,,\n,,,,,,,,,\n",
		"capital Booleans":   clean.with("true", "TRUE", "false", "False"),
		"named months":       clean.with("2024-03-04", "4-Mar-24", "2024-12-25", `"December 25, 2024"`, "2024-07-01,", "1 Jul 2024,"),
		"decimal comma":      german,
		"thousands point":    german.with("1234,50", "1.234,50"),
		"thousands space":    german.with("1234,50", "1\u00a0234,50"),
		"thousands comma":    clean.with("1234.50", `"1,234.50"`),
		"Swiss thousands":    clean.with("1234.50", "1'234.50"),
		"exponents":          clean.with("1234.50", "1.23450E+03", "18.00", "1.800E+01", "0.4", "4E-01"),
		"typographic minus":  clean.with("-2.25", "−2.25"),
		"brackets":           clean.with("-2.25", "(2.25)"),
		"trailing minus":     clean.with("-2.25", "2.25-"),
		"full-width digits":  clean.with("18.00", "１８．００"),
		"dollars":            clean.with("1234.50", `"$1,234.50"`, "-2.25", "-$2.25", "18.00", "$18.00"),
		"euros":              german.with("1234,50", "1.234,50 €", "-2,25", "-2,25 €", "18,00", "18,00 €"),
	} {
		ways[name] = text
	}
	for name, text := range ways {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.put("a.CSV", []byte(text))
			f.expect(f.open("a.CSV"),
				"customer text, order_id bigint, zip text, city text, unit_price numeric, weight_kg numeric, paid boolean, "+
					"order_date date, shipped_at timestamp with time zone, note text",
				"Zoë Brandt,1001,01234,Berlin,1234.50,2.5,t,2024-03-04,2024-03-05 09:30:00+00,fragile, handle with care",
				"Omar Haddad,1002,99501,Lyon,-2.25,12.0,f,2024-12-25,2024-12-27 17:45:10+00,NULL",
				`Mei Lin,1003,20095,Berlin,18.00,0.4,t,2024-07-01,2024-07-01 23:59:59+00,says "thanks"`)
		})
	}
}

func TestWaysOfSavingJSON(t *testing.T) {
	clean := sampleFile(t, "events.jsonl")
	array := "[" + clean[:len(clean)-1].with("\n", ",") + "]"
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(array), "", "\t"); err != nil {
		t.Fatal(err)
	}
	ways := waysOfSavingText(clean)
	ways["array"] = array
	ways["indented array"] = saved(indented.String())
	ways["trailing comma"] = array[:len(array)-1] + ",\n]"
	ways["one line"] = clean.with("\n", "", ": ", ":", ", ", ",")
	ways["escapes"] = clean.with("ë", `\u00eb`, `"kind"`, `"\u006bind"`)
	ways["exponents"] = clean.with("12.5", "1.25E+01", "0.25", "2.5e-1")
	ways["key order"] = clean.with(`{"id": 2,`, "{", "[]}", `[], "id": 2}`)
	for name, text := range ways {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.put("a.json", []byte(text))
			f.expect(f.open("a.json"), "id bigint, user_name text, kind text, amount numeric, at timestamp with time zone, day date, tags jsonb",
				`1,Zoë Brandt,click,12.50,2024-03-05 09:30:00+00,2024-03-25,["a", "b"]`,
				`2,Omar Haddad,click,-1234.75,2024-07-01 23:59:59+00,2024-07-01,[]`,
				`3,Mei Lin,view,0.25,2024-12-27 17:45:10+00,2024-12-02,{"new": true}`)
		})
	}
}
