package settings

import "github.com/dfd-sql/dfd/pgerror"

// The settings that show an [Identity]. Only a session can change them, since that needs the catalog.
const (
	RoleSetting        = "role"
	SessionUserSetting = "session_authorization"
	// NoRole is the value of RoleSetting when no role has been taken on.
	NoRole = "none"
)

// User is a role, as it was when the session took it on. Rights go by OID alone.
type User struct {
	OID       uint32
	Name      string
	Superuser bool
}

// Identity says who a session is. Being among the settings, it follows
// transactions as they do.
type Identity struct {
	Session User
	// Role is zero unless SET ROLE has chosen one.
	Role User
}

// Current returns the user whose rights count.
func (i Identity) Current() User {
	if i.Role.OID != 0 {
		return i.Role
	}
	return i.Session
}

// As returns v as a session with an identity starts with it.
func (v *Values) As(identity Identity) *Values {
	next := *v
	next.Identity = identity
	return next.atStart()
}

// ChangeIdentity changes who the session is, for good or, if local, for the transaction.
func (s *State) ChangeIdentity(change func(*Identity), local bool) {
	changed := func(v *Values) *Values {
		next := *v
		change(&next.Identity)
		return &next
	}
	if s.Current = changed(s.Current); !local {
		s.lasting = changed(s.lasting)
	}
}

func identityDefinitions() []*Definition {
	refuse := func(d *Definition, v *Values, text string) (string, error) {
		if text == v.Of(d) {
			return text, nil
		}
		return "", pgerror.New(pgerror.CannotChangeParameter, "parameter \"%s\" cannot be given a default here", d.Name)
	}
	return []*Definition{
		{
			Name: "is_superuser", Default: "off", Type: "bool", reported: true, Doc: "Whether the current role is a superuser.",
			show: func(v *Values) string { return onOff(v.Identity.Current().Superuser) },
		},
		{
			Name: SessionUserSetting, Type: "string", reported: true, assign: refuse, Doc: "The session's user.",
			show: func(v *Values) string { return v.Identity.Session.Name },
		},
		{
			Name: RoleSetting, Default: NoRole, Type: "string", assign: refuse, Doc: "The role taken on with SET ROLE.",
			show: func(v *Values) string {
				if v.Identity.Role.OID == 0 {
					return NoRole
				}
				return v.Identity.Role.Name
			},
		},
		{
			Name: "password_encryption", Default: "scram-sha-256", Type: "enum", Choices: []string{"md5", "scram-sha-256"},
			assign: onlyDefault(choice[string](nil)), Doc: "The form in which passwords are stored.",
		},
	}
}
