package superset_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/testport"
)

const configuration = `SECRET_KEY = "only for a test that listens on loopback"
WTF_CSRF_ENABLED = False
TALISMAN_ENABLED = False
`

// superset is a running Superset, with an administrator logged in.
type superset struct{ address, token string }

func startSuperset(t *testing.T) *superset {
	t.Helper()
	home := t.TempDir()
	configured := filepath.Join(home, "configuration.py")
	if err := os.WriteFile(configured, []byte(configuration), 0o600); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	command := func(args string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "superset", strings.Fields(args)...)
		cmd.Env = append(os.Environ(), "SUPERSET_HOME="+home, "SUPERSET_CONFIG_PATH="+configured, "FLASK_APP=superset")
		cmd.Dir, cmd.Stdout, cmd.Stderr = home, &log, &log
		return cmd
	}
	for _, step := range []string{
		"db upgrade", "fab create-admin --username admin --password admin --firstname A --lastname A --email admin@example.com", "init",
	} {
		if err := command(step).Run(); err != nil {
			t.Fatalf("superset %s: %v\n%s", step, err, &log)
		}
		log.Reset()
	}

	s := &superset{address: testport.FreeAddress(t)}
	host, port, _ := net.SplitHostPort(s.address)
	server := command("run --no-reload --host " + host + " --port " + port)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = server.Wait(); t.Failed() { // the end of the test's context kills it
			t.Logf("Superset's log:\n%s", &log)
		}
	})
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.address); err == nil {
			conn.Close()
			break
		}
	}
	type login struct {
		Token string `json:"access_token"`
	}
	s.token = call[login](t, s, http.MethodPost, "security/login", `{"username": "admin", "password": "admin", "provider": "db"}`).Token
	return s
}

// send returns the body of the answer, even with an error.
func (s *superset) send(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+"/api/v1/"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return answer, err
}

func call[Answer any](t *testing.T, s *superset, method, path, body string) (answer Answer) {
	t.Helper()
	data, err := s.send(t.Context(), method, path, body)
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	if err != nil {
		t.Fatalf("%s %s: %v", method, path, err)
	}
	return answer
}
