package collation

import (
	"bytes"
	"cmp"
	"strings"
	"sync"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// Root is the standard's name for the order that favours no language.
const Root Name = "unicode"

const languageSuffix = "-x-icu"

// languages lists each language and the regions that it may be given with. It has those that
// golang.org/x/text orders as ICU does. Danish and Canadian French are among those that it does not.
const languages = `und af:NA,ZA be:BY bg:BG ca:AD,ES,FR,IT cs:CZ cy:GB de:AT,BE,CH,DE,IT,LI,LU el:CY,GR
	en:AU,CA,GB,HK,IE,IN,KE,NG,NZ,PH,SG,US,ZA eo es:419,AR,BO,CL,CO,CR,EC,ES,MX,PE,US,UY,VE eu:ES fi:FI fil:PH fo:FO
	fr:BE,CH,FR,LU,MC ga:IE hr:BA,HR hu:HU id:ID is:IS it:CH,IT lb:LU lt:LT ms:MY nb:NO nl:BE,NL nn:NO no pl:PL
	pt:AO,BR,MZ,PT ro:MD,RO ru:BY,KZ,RU,UA sk:SK sl:SI sq:AL sv:FI,SE sw:KE,TZ tr:CY,TR uk:UA zu:ZA`

// Linguistic lists the collations that order text as a language does.
var Linguistic = sync.OnceValue(func() []Name {
	names := []Name{Root}
	for entry := range strings.FieldsSeq(languages) {
		base, regions, _ := strings.Cut(entry, ":")
		names = append(names, Name(base+languageSuffix))
		for region := range strings.FieldsSeq(strings.ReplaceAll(regions, ",", " ")) {
			names = append(names, Name(base+"-"+region+languageSuffix))
		}
	}
	return names
})

// Locale returns the language of a collation as a BCP 47 tag, or "" for one that orders by bytes.
func (n Name) Locale() string {
	if n == Root {
		return "und"
	}
	if locale, found := strings.CutSuffix(string(n), languageSuffix); found {
		return locale
	}
	return ""
}

// IsLinguistic reports whether n orders text as a language does, and not by its bytes.
func (n Name) IsLinguistic() bool { return n.Locale() != "" }

// collator makes keys for one goroutine.
type collator struct {
	*collate.Collator
	buffer collate.Buffer
	// The primary weights from first up to end are those of a script that comes before Latin.
	latin, first, end []byte
}

// leadingScripts has the first letter of a language's own script, and that of the script after it.
var leadingScripts = map[string][2]string{
	"be": {"а", "ⰰ"}, "bg": {"а", "ⰰ"}, "ru": {"а", "ⰰ"}, "uk": {"а", "ⰰ"}, "el": {"α", "ⲁ"},
}

// tables names the language whose table another shares, where the library has an outdated one of its own.
var tables = map[string]string{"nb": "nn", "no": "nn"}

func newCollator(n Name) *collator {
	base, _, _ := strings.Cut(n.Locale(), "-")
	c := &collator{Collator: collate.New(language.Make(cmp.Or(tables[base], base)))}
	if script, found := leadingScripts[base]; found {
		weight := func(letter string) []byte {
			first, _ := cutWeight(c.KeyFromString(&c.buffer, letter))
			return bytes.Clone(first)
		}
		c.latin, c.first, c.end = weight("a"), weight(script[0]), weight(script[1])
	}
	return c
}

// cutWeight takes a primary weight off a key. It has three bytes if its top bit is set, and otherwise two.
func cutWeight(key []byte) (weight, rest []byte) {
	size := 2 + int(key[0]>>7)
	return key[:size], key[size:]
}

// appendReordered puts a byte before each primary weight, which moves the language's script before Latin.
func (c *collator) appendReordered(dst, key []byte) []byte {
	for key[0] != 0 || key[1] != 0 {
		var weight []byte
		weight, key = cutWeight(key)
		group := byte(3)
		if bytes.Compare(weight, c.latin) < 0 {
			group = 1
		} else if bytes.Compare(weight, c.first) >= 0 && bytes.Compare(weight, c.end) < 0 {
			group = 2
		}
		dst = append(append(dst, group), weight...)
	}
	return append(dst, key...)
}

var collators = sync.OnceValue(func() map[Name]*sync.Pool {
	pools := map[Name]*sync.Pool{}
	for _, n := range Linguistic() {
		pools[n] = &sync.Pool{New: func() any { return newCollator(n) }}
	}
	return pools
})

// AppendKey appends bytes that order as s does under a linguistic collation.
// Different texts may have the same key, but no key is a prefix of another.
func (n Name) AppendKey(dst []byte, s string) []byte {
	pool := collators()[n]
	c := pool.Get().(*collator)
	defer pool.Put(c)
	c.buffer.Reset()
	key := c.KeyFromString(&c.buffer, s)
	if c.first != nil {
		return append(c.appendReordered(dst, key), 0)
	}
	return append(append(dst, key...), 0)
}
