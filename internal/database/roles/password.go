package roles

import (
	"cmp"
	"crypto/rand"
	"regexp"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/scram"
	"github.com/dfd-sql/dfd/pgerror"
)

var md5Hash = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

// verifierOf returns what to store for a password, which a client may have
// turned into a verifier already. The empty password gives none.
func verifierOf(password string) (string, error) {
	switch given, isVerifier := scram.Decode(password); {
	case isVerifier && !given.Affordable():
		return "", invalidOption("the password's verifier has too many iterations")
	case isVerifier || password == "":
		return password, nil
	case md5Hash.MatchString(password):
		return "", pgerror.Unsupported("an MD5 hash as a password").
			WithHint("Give the password itself, or its SCRAM-SHA-256 verifier.")
	}
	verifier, err := scram.New(password)
	return verifier.Encode(), err
}

// ConfigurePassword gives the first superuser the password that the node was
// started with. One that was configured before changes nothing, so that a
// restart does not undo ALTER ROLE.
func (e *Editor) ConfigurePassword(password string) error {
	if last, ok := scram.Decode(e.Catalog().Cluster().Configured); ok && last.Fits(password) {
		return nil
	}
	verifier, err := scram.New(password)
	if err != nil {
		return err
	}
	r := e.Catalog().Role(catalog.FirstSuperuser).Clone()
	r.Verifier, r.ValidUntil, r.Login = verifier.Encode(), nil, true
	if err := e.putRole(r); err != nil {
		return err
	}
	return e.changeCluster(func(c *catalog.Cluster) {
		c.Configured = r.Verifier
		c.Decoy = cmp.Or(c.Decoy, rand.Text())
	})
}
