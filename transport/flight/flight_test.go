package flight_test

import (
	"context"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/flight"
	"github.com/dfd-sql/dfd/transport/transporttest"
)

func listen(t *testing.T, address string) *flight.Transport {
	t.Helper()
	f, err := flight.Listen(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func serve(t *testing.T, address string, worker transport.Worker) *flight.Transport {
	f, served := listen(t, address), make(chan error)
	go func() { served <- f.Serve(worker) }()
	t.Cleanup(func() {
		f.Close()
		if err := <-served; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return f
}

func TestContract(t *testing.T) {
	transporttest.Run(t, func(t *testing.T, worker transport.Worker) transporttest.Link {
		server := serve(t, "127.0.0.1:0", worker)
		return transporttest.Link{
			From: listen(t, "127.0.0.1:0"), To: transport.Node{Name: "b", Address: server.Address()}, Break: func() { server.Close() },
		}
	})
}

// complainer fails every call with its message.
type complainer struct{ transport.Worker }

func (complainer) Call(_ context.Context, msg []byte) ([]byte, error) {
	return nil, pgerror.New(pgerror.InvalidTextRepresentation, "%s", msg)
}

func TestRestartedNodeIsReachedAtOnce(t *testing.T) {
	client, server := listen(t, "127.0.0.1:0"), serve(t, "127.0.0.1:0", complainer{})
	node := transport.Node{Name: "b", Address: server.Address()}
	server.Close()
	if _, err := client.Call(t.Context(), node, nil); pgerror.CodeOf(err) != pgerror.ConnectionFailure {
		t.Fatalf("calling a stopped node gave %v", err)
	}
	serve(t, node.Address, complainer{})
	if _, err := client.Call(t.Context(), node, nil); pgerror.CodeOf(err) != pgerror.InvalidTextRepresentation {
		t.Errorf("calling the restarted node gave %v", err)
	}
}

func TestHugeErrorKeepsItsCode(t *testing.T) {
	node := transport.Node{Name: "b", Address: serve(t, "127.0.0.1:0", complainer{}).Address()}
	_, err := listen(t, "127.0.0.1:0").Call(t.Context(), node, []byte(strings.Repeat("é\xFF", 10<<20)))
	if pgerror.CodeOf(err) != pgerror.InvalidTextRepresentation || !strings.HasPrefix(err.Error(), "éé") {
		t.Errorf("got %.100v (%s)", err, pgerror.CodeOf(err))
	}
}

func TestPortInUseIsNamed(t *testing.T) {
	address := listen(t, "127.0.0.1:0").Address()
	if _, err := flight.Listen(address); err == nil || !strings.Contains(err.Error(), address) {
		t.Errorf("got %v, want an error that names %s", err, address)
	}
}
