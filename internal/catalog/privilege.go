package catalog

// Privileges is a set of things that a role may do with an object.
type Privileges uint16

// The privileges, with PostgreSQL's bits.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
	_
	_
	Maintain
)

// Protection says who may use an object.
type Protection struct {
	// Owner is the OID of a role. Zero means [FirstSuperuser].
	Owner uint32 `json:"ownerOID,omitempty"`
	// ACL is nil for as long as the object has the privileges that its kind starts with.
	ACL ACL `json:"acl,omitzero"`
}

// ACL lists what has been granted on an object, with one entry for each grantee and grantor.
type ACL []Grant

// Grant is what one role has granted another.
type Grant struct {
	Grantee    uint32     `json:"grantee"`
	Grantor    uint32     `json:"grantor"`
	Privileges Privileges `json:"privileges"`
	// Grantable are those of them that the grantee may pass on.
	Grantable Privileges `json:"grantable,omitempty"`
}

// DefaultPrivileges is what is granted on each object of a class that a role
// creates. In a [Database] it replaces what the class starts with, and in a
// [Schema] it adds to that.
type DefaultPrivileges struct {
	Role uint32 `json:"role"`
	// Class is PostgreSQL's defaclobjtype.
	Class string `json:"class"`
	ACL   ACL    `json:"acl"`
}
