package distributed_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/session"
)

var (
	rewrite    = flag.Bool("rewrite", false, "renew the golden file of the protocol")
	unreleased = flag.Bool("unreleased", false, "let -rewrite keep the protocol version, because no release speaks it")
)

// TestProtocol keeps two releases whose messages differ from claiming the same version.
func TestProtocol(t *testing.T) {
	const path = "testdata/protocol.txt"
	golden, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	heading := fmt.Sprintf("protocol version %d\n\n", distributed.ProtocolVersion)
	current := heading + distributed.NewNode(distributed.Config{PlanTypes: session.PlanTypes()}).Shapes()
	sameVersion := strings.HasPrefix(string(golden), heading)

	switch {
	case current == string(golden):
	case *rewrite && (!sameVersion || *unreleased):
		if err := os.WriteFile(path, []byte(current), 0o644); err != nil {
			t.Fatal(err)
		}
	case sameVersion:
		t.Fatal("The messages have changed, but codec.Version has not. Raise it, and run this test with -rewrite.\n" +
			"If no release speaks this version yet, run: go test ./distributed -run Protocol -rewrite -unreleased")
	default:
		t.Fatalf("%s is of another protocol version. Run this test with -rewrite.", path)
	}
}
