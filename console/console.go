// Package console serves a web page for an engine: its nodes, queries, plans and
// tables, and a SQL editor.
//
//	web := console.New(engine, console.Options{})
//	defer web.Close()
//	http.Serve(listener, web)
//
// The server's side does one thing: it runs SQL in a session of the user's role.
// The page asks for all that it shows that way, so it can show and do nothing
// that the role could not from any other client.
//
// The page trades the role's password for a token, and puts that in a header of
// every request. There is no cookie for another site's request to borrow. Where no
// password is configured, the checks of Host and Origin keep other sites out.
package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"encoding/json"
	"io"
	"io/fs"
	"mime"
	"net/http"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

//go:embed static
var static embed.FS

//go:embed static/index.html
var index []byte

// contentPolicy lets the page load only its own files, and never make markup or code of a string.
const contentPolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Options describe a console.
type Options struct {
	// Hosts are the names by which browsers may reach the console, besides
	// localhost and the address that they connect to.
	Hosts []string
}

// Console is an [http.Handler]. It may be mounted under any prefix that ends in
// a slash, with [http.StripPrefix].
type Console struct {
	engine   *dfd.Engine
	hosts    hosts
	signIns  signIns
	sessions sessions
	routes   *http.ServeMux
}

// New returns a console. The caller closes it before the engine.
func New(engine *dfd.Engine, options Options) *Console {
	c := &Console{engine: engine, hosts: newHosts(options.Hosts), routes: http.NewServeMux()}
	files, _ := fs.Sub(static, "static") // the name is valid
	c.routes.Handle("GET /", http.FileServerFS(files))
	c.routes.HandleFunc("GET /{$}", serveIndex)
	c.routes.HandleFunc("POST /api/sign-in", c.signIn)
	c.routes.HandleFunc("DELETE /api/sign-in", c.signOut)
	c.routes.Handle("POST /api/query", c.authenticated(c.serveQuery))
	c.routes.Handle("POST /api/download", c.authenticated(c.serveDownload))
	c.routes.Handle("POST /api/sessions", c.authenticated(c.openSession))
	c.routes.Handle("GET /api/sessions/{id}", c.authenticated(c.describeSession))
	c.routes.Handle("DELETE /api/sessions/{id}", c.authenticated(c.closeSession))
	return c
}

// ServeHTTP implements [http.Handler].
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	if err := c.hosts.check(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if c.admit(w, r) {
		c.routes.ServeHTTP(w, r)
	}
}

// Close ends the sessions of the editors that are open, and refuses new ones.
func (c *Console) Close() error {
	c.sessions.closeAll()
	return nil
}

// serveIndex serves the page, with a nonce for the style sheet that the editor's library makes.
func serveIndex(w http.ResponseWriter, _ *http.Request) {
	nonce := rand.Text()
	w.Header().Set("Content-Security-Policy", contentPolicy+"; style-src 'self' 'nonce-"+nonce+"'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(bytes.Replace(index, []byte("{nonce}"), []byte(nonce), 1)) // the browser has gone
}

const longestRequest = 16 << 20

// decode reads a request's JSON, of at most limit bytes. If it cannot, it replies and returns false.
func decode[Body any](w http.ResponseWriter, r *http.Request, limit int64) (body Body, ok bool) {
	// Another site's form or script cannot send this type without asking first.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		err := pgerror.New(pgerror.ProtocolViolation, "the request must be application/json")
		refuse(w, http.StatusUnsupportedMediaType, err)
		return body, false
	}
	// Only once all of the body is read does the server notice a closed connection.
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err == nil {
		err = json.Unmarshal(text, &body)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, pgerror.New(pgerror.ProtocolViolation, "cannot read the request: %v", err))
	}
	return body, err == nil
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the browser has gone
}

func refuse(w http.ResponseWriter, status int, err error) { reply(w, status, problemOf(err, "")) }
