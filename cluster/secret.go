package cluster

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/hashicorp/memberlist"
)

// encrypt makes the node seal its gossip with AES-256-GCM under a key derived
// from secret, and ignore any that is not so sealed. The empty secret does neither.
func encrypt(settings *memberlist.Config, secret string) (err error) {
	const stretchRounds, keySize = 1 << 14, 32
	if secret != "" {
		settings.SecretKey, err = pbkdf2.Key(sha256.New, secret, []byte("dfd gossip"), stretchRounds, keySize)
	}
	return err
}

// secretMismatch returns the cause of a failed join, if it is that the two
// nodes' secrets differ. memberlist tells that only by its text.
func secretMismatch(joining error) error {
	if joining == nil {
		return nil
	}
	const remedy = "; give all nodes the same DFD_CLUSTER_SECRET"
	switch text := strings.ToLower(joining.Error()); {
	case strings.Contains(text, "encryption is not configured"):
		return errors.New("it has a secret, and this node has none" + remedy)
	case strings.Contains(text, "remote state is not encrypted"):
		return errors.New("this node has a secret, and it has none" + remedy)
	case strings.Contains(text, "could decrypt"):
		return errors.New("it has another warehouse or another secret than this node; " +
			"give all nodes the same warehouse, and the same DFD_CLUSTER_SECRET or none")
	}
	return nil
}
