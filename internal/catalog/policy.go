package catalog

import "slices"

// RowSecurity says which rows of a table each role may use.
type RowSecurity struct {
	// Enabled makes the policies count, so that a role which has none sees no row.
	Enabled bool `json:"enabled,omitempty"`
	// Forced makes them count for the table's owner too.
	Forced bool `json:"forced,omitempty"`
	// Policies are in the order of their names.
	Policies []Policy `json:"policies,omitempty"`
}

// Policy is what CREATE POLICY makes.
type Policy struct {
	OID     uint32        `json:"oid"`
	Name    string        `json:"name"`
	Comment string        `json:"comment,omitempty"`
	Command PolicyCommand `json:"command"`
	// Restrictive makes it one that every row must pass. Of the others, one is enough.
	Restrictive bool     `json:"restrictive,omitempty"`
	Roles       []uint32 `json:"roles"`
	// Either condition may be nil. Its query selects the one value, and calls the table's row [PolicyRow].
	Using *View `json:"using,omitempty"`
	Check *View `json:"check,omitempty"`
}

// PolicyRow qualifies the columns of the row that a policy judges. It tells them from
// those of subqueries without binding the text, and stays when the table is renamed.
const PolicyRow = "pg_row"

// PolicyCommand is PostgreSQL's polcmd.
type PolicyCommand string

// The commands that a policy can be for.
const (
	ForAll    PolicyCommand = "*"
	ForSelect PolicyCommand = "r"
	ForInsert PolicyCommand = "a"
	ForUpdate PolicyCommand = "w"
	ForDelete PolicyCommand = "d"
)

// Keyword returns the word that follows FOR.
func (c PolicyCommand) Keyword() string {
	return map[PolicyCommand]string{
		ForAll: "ALL", ForSelect: "SELECT", ForInsert: "INSERT", ForUpdate: "UPDATE", ForDelete: "DELETE",
	}[c]
}

// PolicyNamed returns a policy, or nil.
func (r *Relation) PolicyNamed(name string) *Policy {
	return find(r.RowSecurity.Policies, func(p *Policy) bool { return p.Name == name })
}

// Conditions returns those that the policy has.
func (p *Policy) Conditions() []*View {
	return slices.DeleteFunc([]*View{p.Using, p.Check}, func(v *View) bool { return v == nil })
}

// Dependencies returns the relations that the policy reads, and the functions and types that it names.
func (p *Policy) Dependencies() (oids []uint32) {
	for _, condition := range p.Conditions() {
		oids = append(oids, (&Relation{View: condition}).Dependencies()...)
	}
	return oids
}
