package flight_test

import (
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/flight"
)

func TestOnlyEqualSecretsConnect(t *testing.T) {
	withSecret := func(secret string) *flight.Transport {
		f, err := flight.Listen("127.0.0.1:0", flight.WithSecret(secret))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f
	}
	secrets := []string{"", "one secret", "another secret"}
	for _, theirs := range secrets {
		server := withSecret(theirs)
		go func() { _ = server.Serve(complainer{}) }()
		for _, ours := range secrets {
			want := pgerror.ConnectionFailure
			if ours == theirs {
				want = pgerror.InvalidTextRepresentation // the worker's own answer
			}
			_, err := withSecret(ours).Call(t.Context(), transport.Node{Name: "b", Address: server.Address()}, nil)
			if pgerror.CodeOf(err) != want {
				t.Errorf("a node with %q called one with %q: got %v (%s), want %s", ours, theirs, err, pgerror.CodeOf(err), want)
			}
		}
	}
}
