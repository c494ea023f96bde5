package contrib

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func unaccentFuncs() []*function.Func {
	text := types.Text
	return []*function.Func{
		{Name: "unaccent", Args: params(text), Result: text, Row: unaccent,
			Volatility: function.Stable, Infallible: true},
		{Name: "unaccent", Args: params(text, text), Result: text, Row: unaccentWith, Volatility: function.Stable},
	}
}

func unaccentWith(c *function.Call, args []types.Value) (types.Value, error) {
	if name := args[0].S; name != "unaccent" && !strings.HasSuffix(name, ".unaccent") {
		return types.Null, pgerror.New(pgerror.UndefinedObject, "text search dictionary \"%s\" does not exist", name)
	}
	return unaccent(c, args[1:])
}

func unaccent(_ *function.Call, args []types.Value) (types.Value, error) {
	plain := make([]byte, 0, len(args[0].S))
	for _, c := range args[0].S {
		if c < utf8.RuneSelf {
			plain = append(plain, byte(c))
		} else {
			plain = append(plain, withoutAccent(c)...)
		}
	}
	return types.BytesValue(plain), types.CheckSize(len(plain))
}

// withoutAccent takes the marks off a Latin or Greek letter, and spells out a ligature or a symbol.
func withoutAccent(c rune) string {
	if plain, found := spellings()[c]; found {
		return plain
	}
	if unicode.Is(accents, c) {
		return ""
	}
	s := string(c)
	parts := norm.NFD.String(s)
	base, size := utf8.DecodeRuneInString(parts)
	if size < len(parts) && (base < utf8.RuneSelf && unicode.IsLetter(base) || '\u0391' <= base && base <= '\u03c9') {
		return parts[:size]
	}
	if unicode.Is(compatible, c) {
		if plain := norm.NFKC.String(s); utf8.RuneCountInString(plain) == len(plain) {
			return plain
		}
	}
	return s
}

// accents are the combining marks, which are dropped.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x0362, Stride: 1}, {Lo: 0x20DD, Hi: 0x20E0, Stride: 1}, {Lo: 0x20E2, Hi: 0x20E4, Stride: 1},
}}

// compatible has the characters that become their compatibility form, if that is ASCII.
var compatible = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0132, Hi: 0x01F3, Stride: 1},
	{Lo: 0x2100, Hi: 0x211D, Stride: 1},
	{Lo: 0x212C, Hi: 0x217F, Stride: 1},
	{Lo: 0x2474, Hi: 0x24B5, Stride: 1},
	{Lo: 0x337A, Hi: 0x3394, Stride: 1},
	{Lo: 0x33A9, Hi: 0x33DD, Stride: 1},
	{Lo: 0xFE50, Hi: 0xFF5E, Stride: 1},
}}

// spellings has the characters that follow none of those rules.
var spellings = sync.OnceValue(func() map[rune]string {
	table := map[rune]string{}
	for word := range strings.FieldsSeq(irregular) {
		c, size := utf8.DecodeRuneInString(word)
		table[c] = strings.ReplaceAll(word[size:], "_", " ")
	}
	return table
})

// irregular has a word for each: the character, and then its spelling with _ for a space.
const irregular = "" +
	"¡! ©(C) «<< \u00ad- ®(R) ±+/- »>> ¼_1/4 ½_1/2 ¾_3/4 ¿? ÆAE ÐD ×* ØO ÞTH ßss æae ðd ÷/ øo þth ĐD đd " +
	"ĦH ħh ıi ĸq ĿL ŀl ŁL łl ŉ'n ŊN ŋn ŒOE œoe ŦT ŧt ƀb ƁB ƂB ƃb ƇC ƈc ƉD ƊD ƋD ƌd ƐE ƑF ƒf ƓG ƕhv ƖI ƗI " +
	"ƘK ƙk ƚl ƝN ƞn ƢOI ƣoi ƤP ƥp ƫt ƬT ƭt ƮT ƲV ƳY ƴy ƵZ ƶz ǄDZ ǅDz ǆdz ǤG ǥg ȡd ȤZ ȥz ȴl ȵn ȶt ȷj ȸdb " +
	"ȹqp ȺA ȻC ȼc ȽL ȾT ȿs ɀz ɃB ɄU ɆE ɇe ɈJ ɉj ɌR ɍr ɎY ɏy ɓb ɕc ɖd ɗd ɛe ɟj ɠg ɡg ɢG ɦh ɧh ɨi ɪI ɫl ɬl " +
	"ɭl ɱm ɲn ɳn ɴN ɶOE ɼr ɽr ɾr ʀR ʂs ʈt ʉu ʋv ʏY ʐz ʑz ʙB ʛG ʜH ʝj ʟL ʠq ʣdz ʥdz ʦts ʪls ʫlz ʹ' ʺ\" ʻ' " +
	"ʼ' ʽ' ˂< ˃> ˄^ ˆ^ ˈ' ˋ` ː: ˖+ ˗- ˜~ ЁЕ ёе ᴀA ᴁAE ᴃB ᴄC ᴅD ᴆD ᴇE ᴊJ ᴋK ᴌL ᴍM ᴏO ᴘP ᴛT ᴜU ᴠV ᴡW ᴢZ " +
	"ᵫue ᵬb ᵭd ᵮf ᵯm ᵰn ᵱp ᵲr ᵳr ᵴs ᵵt ᵶz ᵺth ᵻI ᵽp ᵾU ᶀb ᶁd ᶂf ᶃg ᶄk ᶅl ᶆm ᶇn ᶈp ᶉr ᶊs ᶌv ᶍx ᶎz ᶏa ᶑd " +
	"ᶒe ᶓe ᶖi ᶙu ẚa ẜs ẝs ẞSS ỺLL ỻll ỼV ỽv ỾY ỿy \u1f71\u1f71 \u1f73\u1f73 \u1f75\u1f75 \u1f77\u1f77 " +
	"\u1f79\u1f79 \u1f7b\u1f7b \u1f7d\u1f7d \u1fbb\u1fbb \u1fc9\u1fc9 \u1fcb\u1fcb \u1fd3\u1fd3 " +
	"\u1fdb\u1fdb \u1fe3\u1fe3 \u1feb\u1feb \u1ff9\u1ff9 \u1ffb\u1ffb ‐- ‑- ‒- –- —- ―- ‖|| ‘' ’' ‚, ‛' " +
	"“\" ”\" „,, ‟\" ․. ‥.. …... ′' ″\" ‹< ›> ‼!! ⁄/ ⁅[ ⁆] ⁇?? ⁈?! ⁉!? ⁎* ₠CE ₢Cr ₣Fr. ₤L. ₧Pts ₹Rs ₺TL " +
	"℃°C ℉°F ℌx ℗(P) ℘P ℞Rx ℡TEL ℤZ ℨZ \u212b\u212b ⅐_1/7 ⅑_1/9 ⅒_1/10 ⅓_1/3 ⅔_2/3 ⅕_1/5 ⅖_2/5 ⅗_3/5 " +
	"⅘_4/5 ⅙_1/6 ⅚_5/6 ⅛_1/8 ⅜_3/8 ⅝_5/8 ⅞_7/8 ⅟_1/ ↉_0/3 −- ∕/ ∖\\ ∣| ∥|| ≪<< ≫>> ⦅(( ⦆)) ⩴::= ⩵== ⩶=== " +
	"ⱠL ⱡl ⱢL ⱣP ⱤR ⱥa ⱦt ⱧH ⱨh ⱩK ⱪk ⱫZ ⱬz ⱮM ⱱv ⱲW ⱳw ⱴv ⱸe ⱺo ⱾS ⱿZ 、, 。. 〇0 〈< 〉> 《<< 》>> 〔[ 〕] 〘[ " +
	"〙] 〚[ 〛] 〝\" 〞\" ㍱hPa ㍲da ㍳AU ㍴bar ㍵oV ㍶pc ㍷dm ㎙fm ㎚nm ㎜mm ㎝cm ㎞km ㎧m/s ㎮rad/s ㏆C/kg ㏗pH ㏞V/m ㏟A/m " +
	"ꜰF ꜱS ꜲAA ꜳaa ꜴAO ꜵao ꜶAU ꜷau ꜸAV ꜹav ꜺAV ꜻav ꜼAY ꜽay ꝀK ꝁk ꝂK ꝃk ꝄK ꝅk ꝆL ꝇl ꝈL ꝉl ꝊO ꝋo ꝌO ꝍo ꝎOO " +
	"ꝏoo ꝐP ꝑp ꝒP ꝓp ꝔP ꝕp ꝖQ ꝗq ꝘQ ꝙq ꝞV ꝟv ꝠVY ꝡvy ꝤTH ꝥth ꝦTH ꝧth ꝱd ꝲl ꝳm ꝴn ꝵr ꝶR ꝷt ꝹD ꝺd ꝻF ꝼf ꞆT " +
	"ꞇt ꞐN ꞑn ꞒC ꞓc ꞠG ꞡg ꞢK ꞣk ꞤN ꞥn ꞦR ꞧr ꞨS ꞩs ꞪH ﬀff ﬁfi ﬂfl ﬃffi ﬄffl ﬅst ﬆst ︐, ︑, ︒. ︓: ︔; ︕! ︖? " +
	"︙... ︰.. ︱- ︲- ︵( ︶) ︷{ ︸} ︹[ ︺] ︽<< ︾>> ︿< ﹀> ﹇[ ﹈] ﹑, ﹘- ﹝[ ﹞] ｟(( ｠)) ｡. ､, ￩<- ￫->"
