// Package scram checks passwords with SCRAM-SHA-256 (RFC 5802 and RFC 7677), as
// PostgreSQL does.
//
// The server keeps only a [Verifier], from which the password cannot be
// computed. In an [Exchange] the client proves that it knows the password
// without sending it, and the server that it has the verifier.
package scram

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/xdg-go/stringprep"
)

const (
	// Iterations is how often a new verifier's password is hashed.
	Iterations = 4096
	// mostIterations bounds the work that a verifier made by a client can ask of the server.
	mostIterations = 1 << 20
	saltSize       = 16
)

// Verifier checks one password.
type Verifier struct {
	iterations                 int
	salt, storedKey, serverKey []byte
}

// New returns a verifier of a password, with a new salt.
func New(password string) (Verifier, error) {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // it never fails
	return derive(password, salt, Iterations)
}

func derive(password string, salt []byte, iterations int) (Verifier, error) {
	// As in PostgreSQL, a password that cannot be normalised is taken as it is.
	if prepared, err := stringprep.SASLprep.Prepare(password); err == nil && prepared != "" && utf8.ValidString(password) {
		password = prepared
	}
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	storedKey := sha256.Sum256(sign(salted, "Client Key"))
	return Verifier{iterations, salt, storedKey[:], sign(salted, "Server Key")}, err
}

// Decoy returns a verifier that no password fits, for a user who has none. To a
// client without the key it looks like any other, and the same each time.
func Decoy(key, user string) Verifier {
	nothing := make([]byte, sha256.Size)
	return Verifier{Iterations, sign([]byte(key), user)[:saltSize], nothing, nothing}
}

// Fits reports whether v is a verifier of a password.
func (v Verifier) Fits(password string) bool {
	other, err := derive(password, v.salt, v.iterations)
	return err == nil && hmac.Equal(other.storedKey, v.storedKey)
}

// Encode returns v in the form of PostgreSQL's pg_authid.
func (v Verifier) Encode() string {
	return fmt.Sprintf("%s$%d:%s$%s:%s", Mechanism, v.iterations, encode(v.salt), encode(v.storedKey), encode(v.serverKey))
}

// Decode undoes [Verifier.Encode], and reports whether text has that form.
func Decode(text string) (v Verifier, ok bool) {
	parts := strings.Split(text, "$")
	if len(parts) != 3 || parts[0] != Mechanism {
		return v, false
	}
	count, salt, _ := strings.Cut(parts[1], ":")
	storedKey, serverKey, _ := strings.Cut(parts[2], ":")
	iterations, err := strconv.Atoi(count)
	v = Verifier{iterations, decode(salt), decode(storedKey), decode(serverKey)}
	return v, err == nil && iterations > 0 && len(v.salt) > 0 && len(v.storedKey) == sha256.Size && len(v.serverKey) == sha256.Size
}

// Affordable reports whether [Verifier.Fits] takes no more than a moment.
func (v Verifier) Affordable() bool { return v.iterations <= mostIterations }

func sign(key []byte, message string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

func encode(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

// decode returns nil for what is not base64.
func decode(text string) []byte {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	return data
}
