package ddl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createSequence(st *pg.CreateSeqStmt) error {
	r, err := d.newRelation(st.Sequence, catalog.KindSequence, st.IfNotExists)
	if r == nil {
		return err
	}
	options, err := sequenceOptionsOf(st.Options)
	if err != nil {
		return err
	}
	sequence, err := options.apply(catalog.Sequence{Type: types.Int8.OID()})
	if err != nil {
		return err
	}
	if err := d.putSequence(r, sequence); err != nil {
		return err
	}
	return d.changeSequence(r, options)
}

// putSequence puts a new sequence, which is about to give its first value.
func (d *definer) putSequence(r *catalog.Relation, sequence catalog.Sequence) error {
	r.Sequence, r.LastColumn = &sequence, 3
	r.Columns = []catalog.Column{
		{Number: 1, Name: "last_value", Type: types.Int8, NotNull: true},
		{Number: 2, Name: "log_cnt", Type: types.Int8, NotNull: true},
		{Number: 3, Name: "is_called", Type: types.Bool, NotNull: true},
	}
	d.txn.Restart(r.OID, txn.Counter{Last: sequence.Start})
	return d.put(r)
}

func (d *definer) alterSequence(st *pg.AlterSeqStmt) error {
	r, err := d.ownedRelation(st.Sequence, st.MissingOk)
	if r == nil {
		return err
	}
	if err := expect(r, catalog.KindSequence); err != nil {
		return err
	}
	options, err := sequenceOptionsOf(st.Options)
	if err != nil {
		return err
	}
	return d.changeSequence(r, options)
}

func (d *definer) changeSequence(r *catalog.Relation, options sequenceOptions) error {
	sequence, err := options.apply(*r.Sequence)
	if err != nil {
		return err
	}
	if owner := options["owned_by"]; owner != nil {
		if err := d.setOwner(r, &sequence, pgtree.Strings(owner.Arg.GetList().GetItems())); err != nil {
			return err
		}
	}
	last := d.txn.Counter(r.OID).Last
	if options["restart"] != nil {
		if err := options.read("restart", &last, sequence.Start); err != nil {
			return err
		}
		d.txn.Restart(r.OID, txn.Counter{Last: last})
	}
	if err := checkWithin(sequence, "RESTART", last); err != nil {
		return err
	}
	r = r.Clone()
	r.Sequence = &sequence
	return d.put(r)
}

// setOwner applies OWNED BY.
func (d *definer) setOwner(r *catalog.Relation, sequence *catalog.Sequence, owner []string) error {
	if old := d.catalog().Relation(sequence.Table); old != nil && old.Column(sequence.Column).Identity != "" {
		return pgerror.New(pgerror.FeatureNotSupported, "cannot change ownership of identity sequence")
	}
	if len(owner) == 1 {
		if owner[0] != "none" {
			return pgerror.New(pgerror.SyntaxError, "invalid OWNED BY option").
				WithHint("Specify OWNED BY table.column or OWNED BY NONE.")
		}
		sequence.Table, sequence.Column = 0, 0
		return nil
	}
	table, c, err := d.dottedColumn(owner)
	switch {
	case err != nil:
		return err
	case access.Relation(table).Owner != access.Relation(r).Owner:
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"sequence must have same owner as table it is linked to")
	case table.Kind != catalog.KindTable:
		return pgerror.New(pgerror.WrongObjectType, "sequence cannot be owned by relation \"%s\"", table.Name)
	case table.Schema != r.Schema:
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"sequence must be in same schema as table it is linked to")
	}
	sequence.Table, sequence.Column = table.OID, c.Number
	return nil
}

// makeIdentity makes a column of table, which is a copy, an identity column.
func (d *definer) makeIdentity(table *catalog.Relation, c *catalog.Column, declared *pg.Constraint) error {
	if !c.Type.IsInteger() || c.Type.Domain() != nil {
		return pgerror.New(pgerror.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	}
	c.Identity = catalog.Identity(declared.GeneratedWhen)
	return d.attachSequence(table, c, declared.Options)
}

// attachSequence fills a column of table, which is a copy, from a new sequence.
func (d *definer) attachSequence(table *catalog.Relation, c *catalog.Column, given []*pg.Node) error {
	options, err := sequenceOptionsOf(given)
	if err != nil {
		return err
	}
	sequence, err := options.apply(catalog.Sequence{Type: c.Type.OID()})
	if err != nil {
		return err
	}
	name := ""
	if parts := pgtree.Strings(options["sequence_name"].GetArg().GetList().GetItems()); parts != nil {
		name = parts[len(parts)-1]
	}
	return d.ownSequence(table, c, name, sequence)
}

func (d *definer) ownSequence(
	table *catalog.Relation, c *catalog.Column, name string, sequence catalog.Sequence,
) error {
	if err := d.mayCreateIn(table.Schema); err != nil {
		return err
	}
	if name == "" {
		name = d.chooseName(table, []string{c.Name}, "seq")
	}
	r, err := d.newRelationIn(table.Schema, name, catalog.KindSequence, table.Owner)
	if err != nil {
		return err
	}
	sequence.Table, sequence.Column = table.OID, c.Number
	c.Default, c.NotNull = "nextval("+regclass(r.OID)+")", true
	return d.putSequence(r, sequence)
}

// sequenceOptions are those of CREATE or ALTER SEQUENCE, or of an identity column.
type sequenceOptions pgtree.Options

func sequenceOptionsOf(list []*pg.Node) (sequenceOptions, error) {
	options, err := pgtree.OptionsOf(list)
	return sequenceOptions(options), err
}

// read stores an option's number, or otherwise if it has none. If the option is
// absent it stores nothing.
func (o sequenceOptions) read(name string, into *int64, otherwise int64) error {
	switch option := o[name]; {
	case option == nil:
	case option.Arg == nil:
		*into = otherwise
	case option.Arg.GetInteger() != nil:
		*into = int64(option.Arg.GetInteger().Ival)
	default:
		value, err := types.Parse(types.Int8, option.Arg.GetFloat().GetFval(), &types.Settings{})
		*into = value.N
		return err
	}
	return nil
}

func invalidOption(format string, args ...any) error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

// apply returns a sequence with the options set. One whose increment is 0 is
// new, and gets defaults.
func (o sequenceOptions) apply(s catalog.Sequence) (_ catalog.Sequence, err error) {
	fresh := s.Increment == 0
	t, _ := types.ByOID(s.Type)
	wasLeast, wasGreatest := types.IntegerRange(t)
	if as := o["as"]; as != nil {
		if t, err = sql.ResolveType(as.Arg.GetTypeName(), &types.Settings{}); err != nil {
			return s, err
		} else if !t.IsInteger() {
			return s, invalidOption("sequence type must be smallint, integer, or bigint")
		}
	}
	s.Type = t.OID()
	if fresh {
		s.Increment, s.Cache = 1, 1
	}
	if cycle := o["cycle"]; cycle != nil {
		s.Cycle = cycle.Arg.GetBoolean().GetBoolval()
	}
	if err := cmp.Or(o.read("increment", &s.Increment, 1), o.read("cache", &s.Cache, 1)); err != nil {
		return s, err
	}
	least, greatest := types.IntegerRange(t)
	usualMin, usualMax := int64(1), greatest
	if s.Increment < 0 {
		usualMin, usualMax = least, -1
	}
	// A bound that was the limit of the old type becomes that of the new.
	switch {
	case fresh:
		s.Min, s.Max = usualMin, usualMax
	case s.Min == wasLeast:
		s.Min = least
	}
	if s.Max == wasGreatest && !fresh {
		s.Max = greatest
	}
	if err := cmp.Or(o.read("minvalue", &s.Min, usualMin), o.read("maxvalue", &s.Max, usualMax)); err != nil {
		return s, err
	}
	if fresh && s.Increment < 0 {
		s.Start = s.Max
	} else if fresh {
		s.Start = s.Min
	}
	if err := o.read("start", &s.Start, s.Start); err != nil {
		return s, err
	}
	return s, checkSequence(s, t)
}

func checkSequence(s catalog.Sequence, t types.Type) error {
	switch least, greatest := types.IntegerRange(t); {
	case s.Increment == 0:
		return invalidOption("INCREMENT must not be zero")
	case s.Max < least || s.Max > greatest:
		return invalidOption("MAXVALUE (%d) is out of range for sequence data type %s", s.Max, t)
	case s.Min < least || s.Min > greatest:
		return invalidOption("MINVALUE (%d) is out of range for sequence data type %s", s.Min, t)
	case s.Min >= s.Max:
		return invalidOption("MINVALUE (%d) must be less than MAXVALUE (%d)", s.Min, s.Max)
	case s.Cache < 1:
		return invalidOption("CACHE (%d) must be greater than zero", s.Cache)
	}
	return checkWithin(s, "START", s.Start)
}

func checkWithin(s catalog.Sequence, what string, value int64) error {
	switch {
	case value < s.Min:
		return invalidOption("%s value (%d) cannot be less than MINVALUE (%d)", what, value, s.Min)
	case value > s.Max:
		return invalidOption("%s value (%d) cannot be greater than MAXVALUE (%d)", what, value, s.Max)
	}
	return nil
}
