//go:build !edge && unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"facerec/internal/kiosk"
	"facerec/internal/testenv"
	"facerec/internal/testenv/mosquitto"
)

func TestWatchReadsWhatFFmpegWrites(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ffmpeg")
	r := sampleDoorRig(t)
	cut := slices.Concat(bytes.Repeat(r.join(r.sampleVisitor(0)), 8), bytes.Repeat(r.join(r.sampleVisitor(1)), 12))
	for format, flags := range map[string][]string{
		"-q:v 2 -f mjpeg":                             nil,
		"-q:v 2 -f mpjpeg":                            nil,
		"-c:v png -f image2pipe":                      nil,
		"-c:v ppm -f image2pipe":                      nil,
		"-c:v bmp -f image2pipe":                      nil,
		"-pix_fmt yuv420p -f yuv4mpegpipe":            nil,
		"-pix_fmt yuv444p -f yuv4mpegpipe":            nil,
		"-pix_fmt gray -f yuv4mpegpipe":               nil,
		"-pix_fmt yuvj420p -f rawvideo":               {"--size", "92x112"},
		"-vf format=yuvj420p,pad=128:112 -f rawvideo": {"--size", "92x112", "--stride", "128"},
	} {
		events := r.replay(r.ffmpeg(cut, "-framerate 15 -f image2pipe -i - "+format+" -"), flags...)
		if got := describeEvents(events); got != "granted:ada denied:unknown" || events[0].Track == events[1].Track {
			t.Errorf("%s: %+v", format, events)
		}
	}
}

func TestWatchPublishesThroughARestartAndFollowsTheGallery(t *testing.T) {
	t.Parallel()
	broker := mosquitto.Start(t, "")
	r := sampleDoorRig(t)
	ada, bob := r.join(r.sampleVisitor(0)), r.join(r.sampleVisitor(1))
	// At a frame a second, three frames of someone else end a visit.
	w := r.start("--every-frame", "--fps", "1", "--mqtt", "mqtt://"+broker.Address, "--mqtt-topic", "front")
	visit := func(face []byte, name string) {
		t.Helper()
		events := broker.Subscribe("front/event")
		broker.Subscribe("front/status").Await("online")
		w.send(face, 5)
		w.expect("granted:" + name)
		if _, payload := events.Next(); !strings.Contains(payload, `"event":"granted","label":"`+name+`"`) {
			t.Errorf("published %s", payload)
		}
	}
	visit(ada, "ada")
	broker.Kill()
	broker.Resume()
	r.run(nil, "enroll", "bob", r.sampleVisitor(1))
	visit(bob, "bob")

	r.run(nil, "gallery", "remove", "ada")
	w.send(ada, 5)
	w.expect("denied:unknown")

	w.check(w.cmd.Process.Signal(syscall.SIGTERM))
	broker.Subscribe("front/status").Await("offline")
	w.finish()
}

func TestWatchFailsClosedWhileRunning(t *testing.T) {
	t.Parallel()
	r := sampleDoorRig(t)
	ada, other, gallery := r.join(r.sampleVisitor(0)), r.join(r.sampleVisitor(1)), filepath.Join(r.dir, "gallery.db")
	w := r.start("--every-frame", "--fps", "1")
	visit := func(want string) {
		t.Helper()
		w.send(ada, 5)
		w.expect(want)
		w.send(other, 5)
		w.expect("denied:unknown")
	}
	visit("granted:ada")
	intact := r.join(gallery)
	r.run(nil, "enroll", "ada", r.sampleVisitor(0), "--expires", "2026-01-01")
	visit("denied:unknown")

	// This is more than a pipe holds, so the first frames have been judged when it is sent.
	r.check(os.WriteFile(gallery, intact[:len(intact)/2], 0o600))
	w.send(ada, 10+(1<<20)/len(ada))
	if len(w.events) > 0 {
		t.Errorf("with a damaged gallery: %+v", <-w.events)
	}
	r.check(os.WriteFile(gallery, intact, 0o600))
	w.send(ada, 5)
	w.expect("granted:ada")
	r.check(w.stdin.Close())
	if w.cmd.Wait() == nil {
		t.Error("the exit status hides the frames that could not be judged")
	}
}

func TestWatchSkipsWhatItCannotKeepUpWith(t *testing.T) {
	t.Parallel()
	r := sampleDoorRig(t)
	ada, w := r.join(r.sampleVisitor(0)), r.start()
	for begun := time.Now(); len(w.events) == 0 && time.Since(begun) < time.Minute; {
		w.send(ada, 100)
	}
	// Read whole, the third frame would be granted.
	if events := w.finish(); describeEvents(events) != "granted:ada" || events[0].Frame <= 2 {
		t.Errorf("%+v", events)
	}
}

// nuaa returns a person's live or printed frames.
func (r *doorRig) nuaa(kind, person string) []string {
	return r.glob(filepath.Join(testenv.Shared(r, "data/nuaa"), kind, person), "*.jpg")
}

// The first three frames of half the people are enrolled. Then everyone's other frames come, live and in
// print, each visit cutting straight to the next.
func TestWatchOnNUAAVisits(t *testing.T) {
	t.Parallel()
	people := networkDoorRig(t).glob(testenv.Shared(t, "data/nuaa/live"), "*")
	for half := range 2 {
		r := networkDoorRig(t)
		type visit struct {
			name, kind string
			member     bool
			first      int64
		}
		var visits []visit // one for each frame
		var frames []string
		for _, kind := range []string{"print", "live"} {
			for i, folder := range people {
				v := visit{filepath.Base(folder), kind, i%2 == half, int64(len(frames))}
				own := r.nuaa(kind, v.name)
				if kind == "live" && v.member {
					r.run(nil, append([]string{"enroll", v.name}, own[:3]...)...)
					own = own[3:]
				}
				frames, visits = append(frames, own...), append(visits, slices.Repeat([]visit{v}, len(own))...)
			}
		}
		told := map[visit]string{}
		for _, e := range r.replay(r.join(frames...)) {
			v := visits[e.Frame]
			told[v] += string(e.Kind)
			t.Logf("%s %s: %s after %d frames", v.kind, v.name, e.Kind, e.Frame-v.first+1)
			if e.Kind == kiosk.Granted && (e.Label != v.name || e.Frame-v.first >= 10) {
				t.Errorf("%+v: %+v", v, e)
			}
		}
		for _, v := range slices.Compact(visits) {
			want := map[string]string{"livetrue": "granted", "livefalse": "denied", "printtrue": "spoof", "printfalse": "spoof"}[fmt.Sprint(v.kind, v.member)]
			if told[v] != want {
				t.Errorf("%+v: got %q, want %s", v, told[v], want)
			}
		}
	}
}

// sideBySide shows the first frames of two series together, the second as from further away.
func (r *doorRig) sideBySide(near, far []string) []byte {
	const frames = 12
	farFile := filepath.Join(r.dir, "far.mjpeg")
	r.check(os.WriteFile(farFile, r.join(far[:frames]...), 0o600))
	return r.ffmpeg(r.join(near[:frames]...), "-f mjpeg -i - -f mjpeg -i "+farFile+
		" -filter_complex [1]scale=280:210,pad=280:480[far];[0][far]hstack -pix_fmt yuv420p -f yuv4mpegpipe -")
}

func TestWatchJudgesOnlyTheNearerOfTwoRealFaces(t *testing.T) {
	t.Parallel()
	r := networkDoorRig(t)
	member, photo, stranger := r.nuaa("live", "03"), r.nuaa("print", "03"), r.nuaa("live", "11")
	r.run(nil, append([]string{"enroll", "ada"}, member[:3]...)...)
	for _, scene := range []struct {
		near, far []string
		want      string
	}{
		{member[3:], stranger, "granted:ada"},
		{stranger, member[3:], "denied:unknown"},
		{stranger, photo, "denied:unknown"},
		{photo, stranger, "spoof:spoof"},
	} {
		if got := describeEvents(r.replay(r.sideBySide(scene.near, scene.far))); got != scene.want {
			t.Errorf("%s before %s: got %q, want %s", scene.near[0], scene.far[0], got, scene.want)
		}
	}
}
