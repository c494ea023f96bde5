package text

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func quoteFuncs() []*function.Func {
	text := types.Text
	funcs := []*function.Func{
		{Name: "quote_ident", Args: params(text), Result: text, Row: quoteIdent, Infallible: true,
			Doc: "Quotes a string, where that is needed, for use as a name in SQL."},
		{Name: "parse_ident", Args: params(text, types.Bool), ArgNames: []string{"str", "strict"}, Defaults: []string{"true"},
			Result: types.ArrayOf(text), Row: parseIdent, Doc: "Splits a qualified name into its unquoted parts."},
	}
	for _, t := range params(text, types.AnyElement) {
		funcs = append(funcs,
			&function.Func{Name: "quote_literal", Args: params(t), Result: text, Resolve: resolveAsText, Row: quoteValue,
				Infallible: true, Doc: "Quotes a value for use as a literal in SQL."},
			&function.Func{Name: "quote_nullable", Args: params(t), Result: text, Resolve: resolveAsText, Row: quoteValue,
				Infallible: true, CalledOnNull: true, Doc: "Quotes a value as quote_literal does, and gives the word NULL for NULL."})
	}
	return funcs
}

// restrictedKeywords are the words that cannot be a name everywhere, each
// between two spaces.
const restrictedKeywords = " " +
	"all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case " +
	"cast char character check coalesce collate collation column concurrently constraint create cross " +
	"current_catalog current_date current_role current_schema current_time current_timestamp current_user dec " +
	"decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign " +
	"freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect " +
	"interval into is isnull join json json_array json_arrayagg json_exists json_object json_objectagg json_query " +
	"json_scalar json_serialize json_table json_value lateral leading least left like limit localtime " +
	"localtimestamp merge_action national natural nchar none normalize not notnull null nullif numeric offset on " +
	"only or order out outer overlaps overlay placing position precision primary real references returning right " +
	"row select session_user setof similar smallint some substring symmetric system_user table tablesample then " +
	"time timestamp to trailing treat trim true union unique user using values varchar variadic verbose when where " +
	"window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot " +
	"xmlserialize xmltable "

// QuoteIdent returns name as SQL must spell it, in quotes only if it needs them.
func QuoteIdent(name string) string {
	plain := name != "" && !isDigit(name[0]) && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	if plain && !strings.Contains(restrictedKeywords, " "+name+" ") {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteLiteral returns s as a string constant of SQL.
func QuoteLiteral(s string) string {
	s = strings.ReplaceAll(s, "'", "''")
	if strings.Contains(s, `\`) {
		return "E'" + strings.ReplaceAll(s, `\`, `\\`) + "'"
	}
	return "'" + s + "'"
}

// checked returns s as a value, unless it is too large.
func checked(s string) (types.Value, error) { return types.TextValue(s), types.CheckSize(len(s)) }

func quoteIdent(_ *function.Call, args []types.Value) (types.Value, error) {
	return checked(QuoteIdent(args[0].S))
}

func quoteValue(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return types.TextValue("NULL"), nil
	}
	return checked(QuoteLiteral(args[0].S))
}

const whiteSpace = " \t\n\r\v\f"

func parseIdent(_ *function.Call, args []types.Value) (types.Value, error) {
	var parts []types.Value
	for rest, more := args[0].S, true; more; {
		var part string
		part, rest = cutIdent(strings.TrimLeft(rest, whiteSpace))
		rest, more = strings.CutPrefix(strings.TrimLeft(rest, whiteSpace), ".")
		if part == "" || !more && rest != "" && args[1].Bool() {
			return types.Null, pgerror.New(pgerror.InvalidParameterValue, "string is not a valid identifier: \"%s\"", args[0].S)
		}
		parts = append(parts, types.TextValue(part))
	}
	return types.ArrayValue(parts)
}

// cutIdent returns the name at the start of s, or "" if there is none.
func cutIdent(s string) (name, rest string) {
	if strings.HasPrefix(s, `"`) {
		for i := 1; i < len(s); i++ {
			if strings.HasPrefix(s[i:], `""`) {
				i++
			} else if s[i] == '"' {
				return strings.ReplaceAll(s[1:i], `""`, `"`), s[i+1:]
			}
		}
		return "", s
	}
	end := 0
	for ; end < len(s); end++ {
		if c := s[end]; !isLetter(c) && c != '_' && c < 0x80 && (end == 0 || !isDigit(c) && c != '$') {
			break
		}
	}
	return string(toLower.append(nil, bytesOf(s[:end]), collation.ASCII)), s[end:]
}
