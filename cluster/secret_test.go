package cluster

import (
	"strings"
	"testing"
)

func TestOnlyEqualSecretsJoin(t *testing.T) {
	for _, tt := range []struct{ seed, joiner, want string }{
		{"a secret", "", "this node has none"},
		{"", "a secret", "it has none"},
		{"a secret", "another", "another secret"},
	} {
		seed := start(t, Config{Secret: tt.seed})
		err := start(t, Config{Secret: tt.joiner, Join: []string{seed.Name()}}).Join(t.Context())
		if err == nil || !strings.Contains(err.Error(), tt.want) || len(seed.Members()) != 1 {
			t.Errorf("%q joining %q: got %v with the members %v, want a refusal that says %q", tt.joiner, tt.seed, err, seed.Members(), tt.want)
		}
	}
	seed := start(t, Config{Secret: "a secret"})
	if members := join(t, Config{Secret: "a secret", Join: []string{seed.Name()}}).Members(); len(members) != 2 {
		t.Errorf("with equal secrets, the members are %v", members)
	}
}
