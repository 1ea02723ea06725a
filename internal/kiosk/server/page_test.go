package server

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"facerec/internal/kiosk"
	"facerec/internal/testenv"
)

// browser is headless Chromium on a rig's page. A script's exception or a breach of the page's policy fails the test.
type browser struct {
	*rig
	ctx context.Context
}

type step = chromedp.Action[chromedp.Void]

func openPage(r *rig, width, height int64) *browser {
	if testing.Short() {
		r.Skip("starts a browser")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(r, "chromium")), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// The page must work with nothing but its own server.
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, giveUp := context.WithTimeout(context.Background(), 4*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil && !strings.Contains(message.Text, "the server responded with a status") {
				r.Errorf("the console says: %s", message.Text)
			}
		}
	}()
	r.Cleanup(func() { closeTab(); quit(); giveUp(); <-done })
	b := &browser{r, ctx}
	b.do(chromedp.EmulateViewport(width, height), chromedp.Navigate(r.url))
	b.focusIs("#key")
	return b
}

func (b *browser) do(steps ...step) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// until waits for a condition in JavaScript. Poll would need eval, which the page's policy forbids.
func (b *browser) until(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf("Boolean("+format+")", args...)
	b.await(condition, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition))
		return holds && err == nil
	})
}

func (b *browser) shows(selector, text string) {
	b.Helper()
	b.until(`document.querySelector(%q)?.checkVisibility() && document.querySelector(%[1]q).innerText.includes(%q)`, selector, text)
}

func (b *browser) focusIs(selector string) {
	b.Helper()
	b.until(`document.activeElement.matches(%q)`, selector)
}

func (b *browser) press(keys string) { b.Helper(); b.do(chromedp.KeyEvent(keys)) }

// tabTo fails where the keyboard cannot reach an element.
func (b *browser) tabTo(selector string) {
	b.Helper()
	for range 30 {
		if testenv.Must(chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(`document.activeElement.matches(%q)`, selector)))) {
			return
		}
		b.press(kb.Tab)
	}
	b.Fatalf("Tab does not reach %s", selector)
}

func (b *browser) activate(selector string) { b.Helper(); b.tabTo(selector); b.press(kb.Enter) }

func (b *browser) choose(selector string, files ...string) {
	b.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS(selector), files))
}

func (b *browser) fitsTheScreen() {
	b.Helper()
	b.until(`[document.documentElement, ...document.querySelectorAll("dialog[open]")].every((e) => e.scrollWidth <= e.clientWidth)`)
}

func TestThePageByKeyboardOnAPhone(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	door := new(fakeDoor)
	b := openPage(start(t, cropModel(), Config{Door: door}), 320, 640)
	b.press("wrong" + kb.Enter)
	b.shows("#unlock-error", "wrong")
	b.press(strings.Repeat(kb.Backspace, len("wrong")) + testKey + kb.Enter)
	b.shows("#people-message", "Nobody is enrolled")
	b.until(`document.getElementById("view").ariaLabel === "The camera sees Stranger"`)
	door.granted.Store(true)
	b.until(`document.getElementById("view").ariaLabel === "The camera sees somebody"`)

	b.activate("#add")
	b.focusIs("#enrol-name")
	b.fitsTheScreen()
	b.press(markup + kb.Enter)
	b.shows("#people .name", markup)
	door.announce(kiosk.Granted, markup, 0)
	b.shows("#events .name", markup)
	b.choose("#try-file", adaAgainFile)
	b.shows("#try-result", "This is "+markup)
	b.until(`!document.querySelector("img[onerror]")`)

	b.activate("#add")
	b.press(strings.Repeat("B", 60) + kb.Tab + kb.ArrowRight)
	b.choose("#enrol-files", bobFile, testenv.Sample("README.md"))
	b.activate("#enrol-submit")
	b.shows("#verdicts li:first-child", "Added")
	b.shows("#verdicts li:last-child", "README.md\n")
	b.press(kb.Escape)
	b.shows("#people-count", "2")
	b.fitsTheScreen()

	b.activate("#people li:last-child button")
	b.fitsTheScreen()
	b.do(chromedp.SetValue(chromedp.CSS("#edit-name"), "Bob"), chromedp.SetValue(chromedp.CSS("#edit-expires"), "2020-05-17"))
	b.activate("#edit-submit")
	b.focusIs(`[data-name="Bob"]`)
	b.shows("#people li:last-child", "Expired")
	b.expect("GET /api/people/Bob", nil, 200, `"expires":"2020-05-1`)

	b.activate("#people li:first-child button")
	b.activate("#edit-remove")
	b.shows("#remove-title", markup)
	b.focusIs("#remove-close")
	b.activate("#remove-submit")
	b.shows("#people-count", "1")
	b.choose("#try-file", adaFile)
	b.shows("#try-result", "a stranger")

	b.expect("DELETE /api/people/Bob", nil, 200)
	b.shows("#people-message", "Nobody is enrolled")
	b.activate("#lock")
	b.focusIs("#key")
	b.until(`sessionStorage.length + localStorage.length === 0`)
}
