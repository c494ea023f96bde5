package glue

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const maxNesting = 64

var simpleTypes = map[string]types.Type{
	"boolean": types.Bool, "tinyint": types.Int2, "smallint": types.Int2, "int": types.Int4, "integer": types.Int4,
	"bigint": types.Int8, "long": types.Int8, "float": types.Float4, "real": types.Float4,
	"double": types.Float8, "double precision": types.Float8,
	"string": types.Text, "varchar": types.Text, "char": types.Text, "binary": types.Bytea,
	"date": types.Date, "timestamp": types.Timestamp, "timestamp_ntz": types.Timestamp,
	"timestamp with local time zone": types.TimestampTZ,
}

// typeStart matches a type's name, and its precision and scale if it has them.
var typeStart = regexp.MustCompile(`^\s*([A-Za-z_ ]*[A-Za-z])\s*(?:\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\))?`)

// typeParser reads Hive's names of types, such as "array<struct<id:int,price:decimal(9,2)>>".
type typeParser struct{ whole, rest string }

// parseType also returns how files know the members of a nested type.
func parseType(text string) (types.Type, []evolve.Member, error) {
	p := typeParser{whole: text, rest: text}
	t, members, err := p.parse(0)
	if err == nil && strings.TrimSpace(p.rest) != "" {
		err = p.unknown()
	}
	return t, members, err
}

func (p *typeParser) unknown() error { return pgerror.Unsupported("the type \"%s\"", p.whole) }

func (p *typeParser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

func (p *typeParser) parse(depth int) (types.Type, []evolve.Member, error) {
	match := typeStart.FindStringSubmatch(p.rest)
	if match == nil || depth > maxNesting {
		return types.Type{}, nil, p.unknown()
	}
	p.rest = p.rest[len(match[0]):]
	name := strings.ToLower(match[1])
	if t, ok := simpleTypes[name]; ok {
		return t, nil, nil
	}
	if name == "decimal" || name == "numeric" {
		t, err := decimalOf(match[2], match[3])
		return t, nil, err
	}
	fields, members, err := p.parseMembers(name == "struct", depth+1)
	switch {
	case err != nil:
		return types.Type{}, nil, err
	case name == "struct":
		return types.StructOf(fields...), members, nil
	case name == "array" && len(fields) == 1:
		return types.ListOf(fields[0].Type), members, nil
	case name == "map" && len(fields) == 2 && members[0].Members == nil:
		return types.MapOf(fields[0].Type, fields[1].Type), members, nil
	}
	return types.Type{}, nil, p.unknown()
}

func decimalOf(precisionText, scaleText string) (types.Type, error) {
	const usualPrecision = 10
	precision, err := strconv.Atoi(precisionText)
	if err != nil {
		precision = usualPrecision
	}
	scale, _ := strconv.Atoi(scaleText) // none means zero
	typmod, err := types.NumericTypmod(precision, scale)
	if err != nil {
		return types.Type{}, err
	}
	return types.NumericFor(typmod), nil
}

// parseMembers reads a list of types in angle brackets.
func (p *typeParser) parseMembers(named bool, depth int) (fields []types.Field, members []evolve.Member, err error) {
	for more := p.accept("<"); more; more = p.accept(",") {
		var field types.Field
		var member evolve.Member
		if named {
			field.Name = p.parseName()
			isTaken := slices.ContainsFunc(fields, func(f types.Field) bool { return f.Name == field.Name })
			if field.Name == "" || isTaken || types.CheckText(field.Name) != nil || !p.accept(":") {
				return nil, nil, p.unknown()
			}
			member.Names = []string{field.Name}
		}
		if field.Type, member.Members, err = p.parse(depth); err != nil {
			return nil, nil, err
		}
		fields, members = append(fields, field), append(members, member)
	}
	if len(fields) == 0 || !p.accept(">") {
		return nil, nil, p.unknown()
	}
	return fields, members, nil
}

func (p *typeParser) parseName() (name string) {
	if p.accept("`") {
		name, p.rest, _ = strings.Cut(p.rest, "`")
		return name
	}
	end := max(strings.IndexByte(p.rest, ':'), 0)
	name, p.rest = p.rest[:end], p.rest[end:]
	return strings.TrimSpace(name)
}
