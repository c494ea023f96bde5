package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dfd-sql/dfd/internal/testport"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/flight"
)

func TestNodeWithAnotherWarehouseIsRefused(t *testing.T) {
	gossip := testport.FreeAddress(t)
	start(t, t.TempDir(), "--gossip-listen", gossip)
	said, err := command(t, t.TempDir(), "--join", gossip).CombinedOutput()
	if want := "has another warehouse"; err == nil || !strings.Contains(string(said), want) {
		t.Errorf("the server ended with %v, and said: %s", err, said)
	}
}

func TestTheRPCPortNeedsTheWarehousesSecret(t *testing.T) {
	dir, address := t.TempDir(), testport.FreeAddress(t)
	start(t, dir, "--rpc-listen", address)
	stored := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, "dfd-data", "secret")))))
	for secret, wantReached := range map[string]bool{"": false, "a guess": false, stored: true} {
		peer := must(flight.Listen("127.0.0.1:0", flight.WithSecret(secret)))
		_, err := peer.Call(t.Context(), transport.Node{Name: "node", Address: address}, nil)
		peer.Close()
		if reached := pgerror.CodeOf(err) != pgerror.ConnectionFailure; reached != wantReached {
			t.Errorf("with the secret %q, a call gave %v", secret, err)
		}
	}
}

func TestADamagedSecretIsNotUsed(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte("\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	said, err := command(t, dir, "--warehouse", dir).CombinedOutput()
	if err == nil || !strings.Contains(string(said), "delete the file") {
		t.Errorf("the server ended with %v, and said: %s", err, said)
	}
}

func TestNodesThatStartTogetherShareOneSecret(t *testing.T) {
	for range 100 {
		dir, gossip := t.TempDir(), testport.FreeAddress(t)
		first := spawn(t, command(t, dir, "--gossip-listen", gossip))
		second := spawn(t, command(t, dir, "--join", gossip))
		first.awaitReady(t)
		second.awaitReady(t)
		await(t, second.connect(t), "SELECT count(memory_used) FROM dfd.nodes", "2")
		_, _ = first.stop(syscall.SIGKILL), second.stop(syscall.SIGKILL)
	}
}
