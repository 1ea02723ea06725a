//go:build !edge && linux

package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var soakFrames = flag.Int("soak", 0, "frames for TestWatchMemoryIsFlat, which is skipped without")

const rawFrameBytes = 640 * 480 * 3 / 2

// rawFrames filters JPEG files into raw frames of 640x480, with a sensor's noise.
func (r *doorRig) rawFrames(filter string, paths ...string) [][]byte {
	raw := r.ffmpeg(r.join(paths...), "-f mjpeg -i - -vf "+filter+",scale=640:480,noise=alls=8:allf=t -pix_fmt yuvj420p -f rawvideo -")
	return slices.Collect(slices.Chunk(raw, rawFrameBytes))
}

// emptyRoom crops a NUAA frame to the wall above its person.
const emptyRoom = "crop=160:120:480:0"

func (w *liveWatch) megabytes(field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.cmd.Process.Pid))
	w.check(err)
	kilobytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	w.check(err)
	return kilobytes / 1024
}

func TestWatchMemoryIsFlat(t *testing.T) {
	if *soakFrames == 0 {
		t.Skip("takes minutes: run `make soak-watch`")
	}
	r := networkDoorRig(t)
	member := r.nuaa("live", "03")
	r.run(nil, append([]string{"enroll", "ada"}, member[:3]...)...)
	scenes := r.join(member[9], r.nuaa("live", "09")[0], r.nuaa("print", "03")[0])
	random := rand.New(rand.NewPCG(1, 1))
	var pictures [][]byte
	for i := range 40 {
		w, h := 120+random.IntN(280), 100+random.IntN(200)
		if i < 2 {
			w, h = 1280-640*i, 720-240*i
		}
		for _, crop := range []string{"null", emptyRoom} {
			const end = "\xff\xd9"
			stream := r.ffmpeg(scenes, fmt.Sprintf("-f mjpeg -i - -vf %s,scale=%d:%d -q:v 3 -pix_fmt yuvj420p -f mjpeg -", crop, w, h))
			pictures = append(pictures, bytes.SplitAfter(stream, []byte(end))[:3]...)
		}
	}
	w := r.start("--every-frame")
	var resident []float64
	for sent := 0; sent < *soakFrames; {
		run := 1 + random.IntN(40)
		w.send(pictures[random.IntN(len(pictures))], run)
		sent += run
		resident = append(resident, w.megabytes("VmRSS"))
	}
	quarter := len(resident) / 4
	early, late, peak := slices.Max(resident[:quarter]), slices.Max(resident[3*quarter:]), w.megabytes("VmHWM")
	events := describeEvents(w.finish())
	t.Logf("resident: %.1f MB in the first quarter, %.1f in the last, %.1f at the peak; %d grants, %d denials, %d spoofs",
		early, late, peak, strings.Count(events, "granted"), strings.Count(events, "denied"), strings.Count(events, "spoof:"))
	if peak > 80 || late > 1.1*early || !strings.Contains(events, "granted") {
		t.Error("memory is over 80 MB or growing, or nobody was granted")
	}
}

// BenchmarkWatchLoad feeds raw frames at 30 a second. The share of a core includes starting up.
func BenchmarkWatchLoad(b *testing.B) {
	r := networkDoorRig(b)
	member := r.nuaa("live", "03")
	r.run(nil, append([]string{"enroll", "ada"}, member[:3]...)...)
	for _, scene := range []struct {
		name, events string
		frames       [][]byte
	}{
		{"empty", "", r.rawFrames(emptyRoom, slices.Repeat(member[:1], 20)...)},
		{"member", "granted:ada", r.rawFrames("null", member[3:]...)},
		{"stranger", "denied:unknown", r.rawFrames("null", r.nuaa("live", "11")...)},
	} {
		b.Run(scene.name, func(b *testing.B) {
			w, begun := r.start("--size", "640x480"), time.Now()
			ticks := time.Tick(time.Second / 30)
			for i := 0; b.Loop(); i++ {
				<-ticks
				w.send(scene.frames[i%len(scene.frames)], 1)
			}
			if got := describeEvents(w.finish()); got != scene.events {
				b.Errorf("events: %s", got)
			}
			b.ReportMetric(100*(w.cmd.ProcessState.UserTime()+w.cmd.ProcessState.SystemTime()).Seconds()/time.Since(begun).Seconds(), "%core")
		})
	}
}

// BenchmarkWatchOverfed writes MJPEG as fast as the pipe takes it, with another person each second,
// and reports the oldest frame that an event was decided on.
func BenchmarkWatchOverfed(b *testing.B) {
	r := networkDoorRig(b)
	var people [][]byte
	for _, name := range []string{"03", "09", "11", "13", "15"} {
		r.run(nil, append([]string{"enroll", name}, r.nuaa("live", name)[:3]...)...)
		people = append(people, r.join(r.nuaa("live", name)[9]))
	}
	w := r.start()
	var written []time.Time
	for i := 0; b.Loop(); i++ {
		for begun := time.Now(); time.Since(begun) < time.Second; {
			written = append(written, time.Now())
			w.send(people[i%len(people)], 1)
		}
	}
	var oldest time.Duration
	events := w.finish()
	for _, e := range events {
		oldest = max(oldest, e.Decided.Sub(written[e.Frame]))
	}
	b.ReportMetric(float64(len(events)), "events")
	b.ReportMetric(float64(len(written))/b.Elapsed().Seconds(), "frames/s")
	b.ReportMetric(float64(oldest.Milliseconds()), "oldest-ms")
}
