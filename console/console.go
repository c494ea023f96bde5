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
// Every request carries the role's password, which the page holds in memory.
// There is no cookie for another site's request to borrow. Where no password is
// configured, the checks of Host and Origin keep other sites out.
package console

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

//go:embed static
var static embed.FS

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
	sessions sessions
	routes   *http.ServeMux
}

// New returns a console. The caller closes it before the engine.
func New(engine *dfd.Engine, options Options) *Console {
	c := &Console{engine: engine, hosts: newHosts(options.Hosts), routes: http.NewServeMux()}
	files, _ := fs.Sub(static, "static") // the name is valid
	c.routes.Handle("GET /", http.FileServerFS(files))
	c.routes.Handle("POST /api/query", c.authenticated(c.serveQuery))
	c.routes.Handle("POST /api/sessions", c.authenticated(c.openSession))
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
	c.routes.ServeHTTP(w, r)
}

// Close ends the sessions of the editors that are open, and refuses new ones.
func (c *Console) Close() error {
	c.sessions.closeAll()
	return nil
}

// authenticated returns a handler that checks the request's role and password.
func (c *Console) authenticated(serve func(w http.ResponseWriter, r *http.Request, user string)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, given := r.BasicAuth()
		if user == "" {
			user = "dfd"
		}
		if err := c.engine.Authenticate(r.Context(), user, password); err != nil {
			// With no WWW-Authenticate, a browser never remembers the password and sends it by itself.
			status := http.StatusServiceUnavailable
			if pgerror.CodeOf(err)[:2] == classInvalidAuthorization {
				status = http.StatusUnauthorized
			}
			if given { // the page first tries without, to learn whether it must ask
				slog.Warn("the console refused a login", "user", fmt.Sprintf("%.63s", user), "client", r.RemoteAddr, "sqlstate", pgerror.CodeOf(err))
			}
			refuse(w, status, err)
			return
		}
		serve(w, r, user)
	})
}

const classInvalidAuthorization = "28"

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the browser has gone
}

func refuse(w http.ResponseWriter, status int, err error) { reply(w, status, problemOf(err, "")) }
