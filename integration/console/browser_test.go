package console

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const patience = time.Minute

// page is a browser's tab. Any failure of its methods ends the test.
type page struct {
	*testing.T
	ctx       context.Context
	downloads string
	dialogs   atomic.Int32 // counts those that the page has opened
}

// open starts a browser on a node's console. An exception, or anything that the
// content security policy had to block, fails the test.
func open(t *testing.T, node *nodes.Node) *page { return openAt(t, "http://"+node.HTTP) }

func openAt(t *testing.T, url string, more ...chromedp.ExecAllocatorOption) *page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.UserDataDir(t.TempDir()),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(patience))
	options = append(options, more...)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	p := &page{T: t, ctx: ctx, downloads: t.TempDir()}
	messages, listened := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(listened)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("the page says: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	}()
	p.acceptDialogs()
	t.Cleanup(func() {
		if t.Failed() {
			p.screenshot("failed-" + t.Name())
		}
		_ = chromedp.Cancel(ctx) // lets it finish writing its folder; it is killed next
		closeTab()
		stopBrowser()
		<-listened
	})
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: p.downloads})
	p.check(err)
	p.do(chromedp.EmulateViewport(1400, 900), chromedp.Navigate(url))
	return p
}

// acceptDialogs answers yes whenever the page asks whether to leave it.
func (p *page) acceptDialogs() {
	dialogs := chromedp.Events(p.ctx, cdppage.JavascriptDialogOpening)
	go func() {
		for _, err := range dialogs {
			if err != nil {
				return
			}
			p.dialogs.Add(1)
			accept := cdppage.HandleJavaScriptDialogParams{Accept: true}
			_, _ = chromedp.Call(p.ctx, cdppage.HandleJavaScriptDialog, accept) // the test would wait in vain
		}
	}()
}

// evaluate returns the value of a JavaScript expression.
func evaluate[T any](p *page, format string, args ...any) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	p.check(err)
	return value
}

func (p *page) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	p.check(chromedp.Do(ctx, steps...))
}

// texts returns the text of each element that matches.
func (p *page) texts(selector string) []string {
	p.Helper()
	return evaluate[[]string](p, "[...document.querySelectorAll(%q)].map(e => e.textContent)", selector)
}

// expect waits until the elements that match have just these texts.
func (p *page) expect(selector string, want ...string) {
	p.Helper()
	p.until(fmt.Sprintf("%q in %s", want, selector), func() bool { return slices.Equal(p.texts(selector), want) })
}

// choose picks an option of a select.
func (p *page) choose(selector, label string) {
	p.Helper()
	p.see(selector+" option", label)
	evaluate[bool](p, `{
		const select = document.querySelector(%q);
		[...select.options].find(option => option.text === %q).selected = true;
		select.dispatchEvent(new Event("change", {bubbles: true}));
	}`, selector, label)
}

func (p *page) until(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("never saw %s; the page has: %.2000s", what, p.texts("body"))
		}
	}
}

// see waits for an element that matches and holds text.
func (p *page) see(selector, text string) {
	p.Helper()
	p.until(fmt.Sprintf("%q in %s", text, selector), func() bool {
		texts := p.texts(selector)
		return len(texts) > 0 && strings.Contains(strings.Join(texts, "\n"), text)
	})
}

// click uses the mouse on the first element that matches, which the page may replace at any time.
func (p *page) click(selector string) {
	p.Helper()
	var middle []float64
	p.until(selector, func() bool {
		middle = evaluate[[]float64](p, `[...document.querySelectorAll(%q)].slice(0, 1).flatMap(e => {
			e.scrollIntoView({block: "center"});
			const box = e.getBoundingClientRect();
			return box.width > 0 ? [box.x + box.width / 2, box.y + box.height / 2] : [];
		})`, selector)
		return len(middle) > 0
	})
	p.do(chromedp.MouseClickXY(middle[0], middle[1]))
}

// enter types over what a field holds.
func (p *page) enter(selector, text string) {
	p.Helper()
	p.click(selector)
	evaluate[bool](p, `document.activeElement.select(); document.execCommand("insertText", false, %q)`, text)
}

func (p *page) goTo(name string) {
	p.Helper()
	p.click(`header a[href="#` + name + `"]`)
	p.see("header a[aria-current]", name)
}

// press types keys while it holds others.
func (p *page) press(keys string, held ...chromedp.Modifier) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(held...)))
}

// write pastes over the text of the editor's tab.
func (p *page) write(sql string) {
	p.Helper()
	p.goTo("editor")
	p.click(".cm-scroller")
	p.press("a", kb.ModifierCtrl)
	evaluate[bool](p, `{
		const clipboardData = new DataTransfer();
		clipboardData.setData("text/plain", %q);
		document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}));
	}`, sql)
}

// toLine puts the cursor at the start of a line, counted from 1.
func (p *page) toLine(line int) {
	p.Helper()
	p.press(kb.Home, kb.ModifierCtrl)
	p.press(strings.Repeat(kb.ArrowDown, line-1))
}

// start has the editor run all of sql.
func (p *page) start(sql string) {
	p.Helper()
	p.write(sql)
	p.press(kb.Enter, kb.ModifierCtrl, kb.ModifierShift)
}

// finish waits for the end of a run.
func (p *page) finish() {
	p.Helper()
	p.see(`.output[aria-busy="false"]`, "")
}

// run is like start, but waits for the outcome.
func (p *page) run(sql string) {
	p.Helper()
	p.start(sql)
	p.finish()
}

// runCurrent presses Ctrl-Enter, and waits for the outcome.
func (p *page) runCurrent() {
	p.Helper()
	p.press(kb.Enter, kb.ModifierCtrl)
	p.finish()
}

func (p *page) signIn(user, password string) {
	p.Helper()
	p.enter("[name=user]", user)
	p.enter("[name=password]", password)
	p.click(".login button")
}

func (p *page) downloaded(name string) string {
	p.Helper()
	var content []byte
	p.until("the file "+name, func() bool {
		content, _ = os.ReadFile(filepath.Join(p.downloads, name))
		return len(content) > 0
	})
	p.check(os.Remove(filepath.Join(p.downloads, name)))
	return string(content)
}

func (p *page) preferDark() {
	p.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	p.check(err)
}

// screenshot saves a picture of the whole page in the folder that SCREENSHOTS names, if any.
func (p *page) screenshot(name string) {
	p.Helper()
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		evaluate[bool](p, "scrollTo(0, 0), true")
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		p.check(err)
		p.check(os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o644))
	}
}
