package pgcatalog

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// inquiry is a call of has_table_privilege or one of its kin.
type inquiry struct {
	*model
	subject access.Subject
	// object is a name if byName, and otherwise an OID.
	object types.Value
	byName bool
	// column is that of has_column_privilege: a name, or a number if it has no text.
	column types.Value
	// asked are the privileges, of which one is enough.
	asked []string
}

func privilegeFuncs() []*function.Func {
	return slices.Concat(
		inquiries("has_table_privilege", "a table or a view", "text", func(q inquiry) (types.Value, error) { return q.aboutRelation(access.Tables.All) }),
		inquiries("has_any_column_privilege", "some column", "text", inquiry.aboutAnyColumn),
		inquiries("has_column_privilege", "a column", "text", inquiry.aboutColumn, "text, ", "int2, "),
		inquiries("has_sequence_privilege", "a sequence", "text", func(q inquiry) (types.Value, error) { return q.aboutRelation(access.Sequences.All) }),
		inquiries("has_schema_privilege", "a schema", "text", inquiry.aboutSchema),
		inquiries("has_database_privilege", "a database", "text", inquiry.aboutDatabase),
		inquiries("has_function_privilege", "a function", "text", inquiry.aboutFunction),
		inquiries("has_type_privilege", "a type", "text", inquiry.aboutType),
		inquiries("pg_has_role", "another role (MEMBER, USAGE or SET)", "name", inquiry.aboutRole),
		define("The privileges that a kind of object starts with.", startingPrivileges, "acldefault(char, oid) _aclitem"),
		[]*function.Func{explodeFunc()},
	)
}

// inquiries returns a function for each way to give the role, the object and any column.
func inquiries(name, what, nameType string, answer func(inquiry) (types.Value, error), columns ...string) (funcs []*function.Func) {
	if columns == nil {
		columns = []string{""}
	}
	for _, role := range []string{"", "name, ", "oid, "} {
		for _, object := range []string{nameType, "oid"} {
			for _, column := range columns {
				doc := either(object == "oid", "", "Whether a role, by default the current one, has any of a list of privileges on "+what+".")
				funcs = append(funcs, define(doc, func(m *model, args []types.Value) (types.Value, error) {
					q, err := m.newInquiry(role, args)
					if q.byName = object != "oid"; err != nil {
						return types.Null, err
					}
					return answer(q)
				}, name+"("+role+object+", "+column+"text) bool")...)
			}
		}
	}
	return funcs
}

// newInquiry reads the arguments of a function whose signature starts with role.
func (m *model) newInquiry(role string, args []types.Value) (q inquiry, err error) {
	q = inquiry{model: m, subject: m.subject}
	if role != "" {
		oid := uint32(args[0].N)
		if role != "oid, " {
			if oid = catalog.Public; args[0].S != "public" {
				oid, err = m.findRole(args[0].S)
			}
		}
		q.subject, args = access.As(m.stored.Catalog, oid), args[1:]
	}
	q.object, q.column = args[0], args[len(args)-2]
	for privilege := range strings.SplitSeq(args[len(args)-1].S, ",") {
		q.asked = append(q.asked, strings.TrimSpace(privilege))
	}
	return q, err
}

func errUnknownPrivilege(name string) error {
	return pgerror.New(pgerror.InvalidParameterValue, "unrecognized privilege type: \"%s\"", name)
}

func (q inquiry) about(o access.Object, valid catalog.Privileges) (types.Value, error) {
	held, grantable := q.subject.Holds(o)
	has := false
	for _, asked := range q.asked {
		keyword, toGrant := strings.CutSuffix(strings.ToUpper(asked), " WITH GRANT OPTION")
		privilege := access.PrivilegeNamed(keyword) & valid
		if privilege == 0 {
			return types.Null, errUnknownPrivilege(asked)
		}
		has = has || either(toGrant, grantable, held)&privilege != 0
	}
	return truth(has), nil
}

// relation returns nil for an OID that none has.
func (q inquiry) relation() (*relation, error) {
	if q.byName {
		return q.findRelation(q.object.S)
	}
	return q.model.relation(uint32(q.object.N)), nil
}

func (q inquiry) aboutRelation(valid catalog.Privileges) (types.Value, error) {
	r, err := q.relation()
	switch {
	case r == nil:
		return types.Null, err
	case valid == access.Sequences.All && r.Sequence == nil:
		return types.Null, pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a sequence", r.Name)
	}
	return q.about(r.object(), valid)
}

func (q inquiry) aboutAnyColumn() (types.Value, error) {
	r, err := q.relation()
	if r == nil {
		return types.Null, err
	}
	has, err := q.about(r.object(), access.Columns.All)
	for i := 0; i < len(r.Columns) && err == nil && !has.Bool(); i++ {
		has, err = q.about(access.Column(&r.Relation, &r.Columns[i]), access.Columns.All)
	}
	return has, err
}

func (q inquiry) aboutColumn() (types.Value, error) {
	r, err := q.relation()
	if r == nil {
		return types.Null, err
	}
	r = r.withColumns()
	switch c := either(q.column.S == "", r.Column(int16(q.column.N)), r.ColumnNamed(q.column.S)); {
	case c != nil:
		return q.about(access.Column(&r.Relation, c), access.Columns.All)
	case q.column.S != "":
		err = pgerror.New(pgerror.UndefinedColumn, "column \"%s\" of relation \"%s\" does not exist", q.column.S, r.Name)
	}
	return types.Null, err
}

func (q inquiry) aboutSchema() (_ types.Value, err error) {
	oid := uint32(q.object.N)
	if q.byName {
		oid, err = q.findSchema(q.object.S)
	}
	if s := q.schemaByOID(oid); s != nil {
		return q.about(access.Schema(s), access.Schemas.All)
	}
	return types.Null, err
}

func (q inquiry) aboutRole() (_ types.Value, err error) {
	role := uint32(q.object.N)
	if q.byName {
		if role, err = q.findRole(q.object.S); err != nil {
			return types.Null, err
		}
	}
	has := false
	for _, asked := range q.asked {
		kind, option, _ := strings.Cut(strings.ToUpper(asked), " WITH ")
		test := map[string]func(uint32) bool{"MEMBER": q.subject.MemberOf, "USAGE": q.subject.ActsAs, "SET": q.subject.MayBecome}[kind]
		switch {
		case test == nil || option != "" && option != "ADMIN OPTION" && option != "GRANT OPTION":
			return types.Null, errUnknownPrivilege(asked)
		case option != "":
			test = q.subject.Administers
		}
		has = has || q.subject.Superuser || test(role)
	}
	return truth(has), nil
}

func startingPrivileges(m *model, args []types.Value) (types.Value, error) {
	granted, known := map[string]struct{ public, owner string }{
		"c": {}, "r": {"", "arwdDxtm"}, "s": {"", "rwU"}, "d": {"Tc", "CTc"}, "f": {"X", "X"}, "l": {"U", "U"}, "L": {"", "rw"},
		"n": {"", "UC"}, "p": {"", "sA"}, "t": {"", "C"}, "F": {"", "U"}, "S": {"", "U"}, "T": {"U", "U"},
	}[args[0].S]
	if !known {
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "unrecognized object type abbreviation: %s", args[0].S)
	}
	owner := m.aclName(uint32(args[1].N))
	var items []types.Value
	if granted.public != "" {
		items = append(items, str("="+granted.public+"/"+owner))
	}
	if granted.owner != "" {
		items = append(items, str(owner+"="+granted.owner+"/"+owner))
	}
	return array(items...), nil
}

func explodeFunc() *function.Func {
	item, _ := types.ByName("aclitem")
	return &function.Func{
		Name: "aclexplode", Doc: "A row for each privilege in an array of aclitem.", Volatility: function.Stable, Local: true,
		Args: []types.Type{types.ArrayOf(item)},
		Result: types.RecordOf(types.Field{Name: "grantor", Type: types.OID}, types.Field{Name: "grantee", Type: types.OID},
			types.Field{Name: "privilege_type", Type: types.Text}, types.Field{Name: "is_grantable", Type: types.Bool}),
		Set: func(c *function.Call, args []types.Value, out function.SetWriter) error {
			m, err := c.Env.Session.(Session).Catalog().model()
			if err != nil {
				return err
			}
			for _, element := range args[0].Elements().All() {
				g, err := m.parseACLItem(element.S)
				for p := range access.Each(g.Privileges) {
					if err == nil {
						err = out.Write(number(g.Grantor), number(g.Grantee), str(p.Keyword), truth(g.Grantable&p.Bit != 0))
					}
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
}
