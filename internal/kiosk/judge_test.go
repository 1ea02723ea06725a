package kiosk

import (
	"errors"
	"image"
	"math/rand/v2"
	"testing"
)

func TestAMemberIsGrantedOnceAVisit(t *testing.T) {
	s := newStage(t)
	s.play(quorum-1, ada)
	s.expect("")
	s.play(1, ada)
	s.expect("granted:ada#1")
	s.play(10*fps, ada)
	s.play(fps) // The detector loses her,
	s.play(fps, ada.at(behind))
	s.play(5*fps, ada.at(behind).turnedAway()) // she looks at her phone,
	s.play(fps, ada)
	s.expect("granted:ada#1")
	s.play(3 * fps) // and only now she leaves.
	s.play(quorum, ada)
	s.expect("granted:ada#1 granted:ada#2")
}

func TestNobodyInheritsATrack(t *testing.T) {
	for lead := 1; lead < 2*fps; lead++ {
		s := newStage(t)
		s.play(lead, ada)
		s.play(10, stranger)
		if shown := s.judge.sightings()[0]; shown.Label != "unknown" || shown.Track != 2 {
			t.Errorf("after %d frames of ada, the stranger is shown as %+v", lead, shown)
		}
		s.play(10, bob)
		if lead < quorum {
			s.expect("denied:unknown#2 granted:bob#3")
		} else {
			s.expect("granted:ada#1 denied:unknown#2 granted:bob#3")
		}
	}
}

func TestVotesOfDifferentFacesDoNotAddUp(t *testing.T) {
	s := newStage(t)
	s.play(quorum-1, ada)
	s.play(1, stranger.takenFor("ada"))
	s.expect("")
}

func TestAFaceThatMatchesTwoPeopleIsNotGranted(t *testing.T) {
	s := newStage(t)
	for range 3 * fps {
		s.play(1, stranger.takenFor("ada"))
		s.play(1, stranger.takenFor("bob"))
	}
	s.expect("denied:unknown#1")
}

func TestAMemberBehindAStrangerOpensNothing(t *testing.T) {
	s := newStage(t)
	s.play(3*fps, stranger, ada.at(behind))
	s.play(3*fps, stranger.turnedAway(), ada.at(behind))
	s.play(fps, ada.at(behind)) // The detector loses the stranger.
	s.play(fps, stranger)
	s.play(fps, bob.at(behind)) // So it does again, just as a member comes into view.
	s.play(fps, stranger, bob.at(behind))
	s.expect("denied:unknown#1")
	s.play(2*fps, bob.at(behind))
	s.expect("denied:unknown#1 granted:bob#2")
}

func TestAFaceThatJumpsAboutHoldsNobodyUp(t *testing.T) {
	s := newStage(t)
	s.play(1, stranger)
	s.play(1, stranger.at(image.Rect(0, 10, 70, 90)))
	s.play(10, ada)
	s.expect("granted:ada#2")
}

func TestOneDoubtfulFrameDeniesNoMember(t *testing.T) {
	s := newStage(t)
	s.play(1, ada.printed())
	s.play(1, ada.takenFor(""))
	s.play(2, ada)
	s.play(1, ada.printed())
	s.play(fps, ada)
	s.expect("granted:ada#1")
}

func TestADistantFaceHasNoEvent(t *testing.T) {
	s := newStage(t)
	s.play(5*fps, ada.at(image.Rect(10, 10, 39, 45)))
	s.expect("")
}

func TestAMemberWhoTurnsToTheCameraIsGrantedAfterADenial(t *testing.T) {
	for _, first := range []actor{ada.turnedAway(), ada.takenFor("")} {
		s := newStage(t)
		s.play(4*fps, first)
		s.expect("denied:unknown#1")
		s.play(10, ada)
		s.expect("denied:unknown#1 granted:ada#1")
	}
}

func TestALingeringStrangerRunsOutOfTries(t *testing.T) {
	s := newStage(t)
	s.play(8*fps, stranger)
	if s.tries != budget {
		t.Fatalf("%d tries, want %d", s.tries, budget)
	}
	s.play(5*fps, stranger.takenFor("ada")) // Luck in the cooldown is worth nothing.
	s.play(600*fps, stranger)
	s.expect("denied:unknown#1")
	if most := 10 * budget; s.tries > most {
		t.Errorf("%d tries in ten minutes, want at most %d", s.tries, most)
	}
}

func TestLeavingAndReturningBuysNoTries(t *testing.T) {
	s := newStage(t)
	s.play(8*fps, stranger)
	s.play(3 * fps)
	s.play(2*fps, stranger.takenFor("ada").at(behind))
	s.expect("denied:unknown#1 denied:unknown#2")
	if s.tries != budget {
		t.Errorf("%d tries, want %d", s.tries, budget)
	}
}

func TestAStrangersCooldownSparesMembers(t *testing.T) {
	s := newStage(t)
	s.play(8*fps, stranger)
	s.play(10, ada)
	s.expect("denied:unknown#1 granted:ada#2")
}

func TestSomeoneEnrolledAtTheDoorNeedNotWaitOutACooldown(t *testing.T) {
	s := newStage(t)
	s.play(55*fps, ada.takenFor(""))
	s.edition++
	s.play(fps+quorum+4, ada)
	s.expect("denied:unknown#1 granted:ada#1")
}

func TestAChangeOfTheGalleryRenewsNoOtherBudget(t *testing.T) {
	for _, waiting := range []actor{stranger, ada.printed()} {
		s := newStage(t)
		s.play(8*fps, waiting)
		s.edition++
		if s.play(5*fps, waiting); s.tries != budget {
			t.Errorf("%+v had %d tries, want %d", waiting, s.tries, budget)
		}
	}
}

func TestASwapForOneFrameOpensNothing(t *testing.T) {
	s := newStage(t)
	s.play(2*fps, stranger)
	s.play(1, ada)
	s.play(2*fps, stranger)
	s.expect("denied:unknown#1")
}

func TestAPhotoBorrowsNoLivenessFromAnotherFace(t *testing.T) {
	s := newStage(t)
	s.play(2*fps, stranger, ada.printed().at(behind))
	s.play(2*fps, stranger.at(behind), ada.printed())
	s.expect("denied:unknown#1 spoof:spoof#2")

	s = newStage(t)
	s.play(quorum-1, ada)
	s.play(2*fps, ada.printed())
	s.expect("spoof:spoof#1")
}

func TestSlowlyChangingLightCostsLittleAndHidesNobody(t *testing.T) {
	const seconds = 20
	s := newStage(t)
	for s.light = range seconds * fps / 3 {
		s.play(3)
	}
	if s.judge.searches > seconds {
		t.Errorf("%d searches in %d s of dawn", s.judge.searches, seconds)
	}
	shadow := ada
	shadow.faint = true
	s.play(fps+quorum+1, shadow)
	s.expect("granted:ada#1")
}

func TestAMemberWhoStandsStillIsGrantedOnce(t *testing.T) {
	s := newStage(t)
	s.play(300*fps, ada)
	s.expect("granted:ada#1")
}

func TestLaterTriesFaceAStricterThreshold(t *testing.T) {
	lucky := stranger.takenFor("ada")
	lucky.marginal = 2
	s := newStage(t)
	s.play(fps, stranger)
	s.play(4*fps, lucky)
	s.expect("denied:unknown#1")
}

func TestACrowdCannotFlushOutACooldown(t *testing.T) {
	s := newStage(t)
	s.play(7*fps, stranger)
	for i := range 2 * maxVisitors {
		s.play(1, actor{who: 10 + i, box: near})
	}
	if n := len(s.judge.visitors.all); n > maxVisitors {
		t.Errorf("%d visitors are held", n)
	}
	before := s.tries
	s.play(quorum, stranger.takenFor("ada"))
	if s.tries != before {
		t.Error("the stranger has tries again")
	}
}

func TestStrangersAreForgotten(t *testing.T) {
	s := newStage(t)
	s.play(fps, stranger)
	s.play(32 * fps)
	if len(s.judge.visitors.all)+len(s.judge.tracker.tracks) != 0 {
		t.Error("the stranger is still held")
	}
}

func TestRemovalTakesEffectInTheMiddleOfAVisit(t *testing.T) {
	s := newStage(t)
	s.play(quorum-1, ada)
	s.play(2*fps, ada.takenFor(""))
	s.expect("denied:unknown#1")

	s = newStage(t)
	s.play(quorum, ada)
	s.play(fps+4, ada.takenFor(""))
	if shown := s.judge.sightings()[0]; shown.Label != "unknown" {
		t.Errorf("a removed member is still shown as %q", shown.Label)
	}
}

func TestAPhotoIsASpoofAndItsOwnerStillGetsIn(t *testing.T) {
	s := newStage(t)
	s.play(2*fps, ada.printed())
	s.expect("spoof:spoof#1")
	s.play(10, ada)
	s.expect("spoof:spoof#1 granted:ada#1")
}

func TestAPhotoThatSometimesPassesAsLiveIsNotGranted(t *testing.T) {
	s := newStage(t)
	s.play(quorum, ada.printed())
	for range 10 * fps {
		s.play(window-1, ada)
		s.play(1, ada.printed())
		s.play(4, ada.printed())
	}
	for _, e := range s.events {
		if e.Kind == Granted {
			t.Fatalf("granted at frame %d", e.Frame)
		}
	}
}

func TestABrokenGalleryGrantsNobody(t *testing.T) {
	s := newStage(t)
	s.fault = errors.New("damaged")
	s.play(2*fps, ada)
	s.expect("")
}

func TestAStillSceneAndADecidedFaceCostLittle(t *testing.T) {
	const seconds = 20
	s := newStage(t)
	s.play(seconds * fps)
	if s.judge.searches > seconds {
		t.Errorf("%d searches of an empty scene in %d s", s.judge.searches, seconds)
	}
	s.play(seconds*fps, ada)
	if s.judge.embeddings > seconds+quorum {
		t.Errorf("%d embeddings of one face in %d s", s.judge.embeddings, seconds)
	}
}

func TestRandomScenesKeepTheRules(t *testing.T) {
	cast := []actor{ada, bob, stranger, ada.printed(), bob.turnedAway(), {who: 4}}
	places := []image.Rectangle{near, near.Add(image.Pt(-30, 10)), behind}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newStage(t)
		told := map[Event]bool{}
		for range 100 {
			var scene []actor
			for _, place := range places[random.IntN(2):][:random.IntN(3)] {
				scene = append(scene, cast[random.IntN(len(cast))].at(place.Inset(len(scene))))
			}
			s.events = nil
			s.play(1+random.IntN(20), scene...)
			for _, e := range s.events {
				if front := scene[0]; e.Kind == Granted && (e.Label != front.name || front.photo || front.poor) {
					t.Fatalf("seed %d: %+v with %+v in front", seed, e, front)
				}
				once := Event{Kind: e.Kind, Track: e.Track}
				if told[once] {
					t.Fatalf("seed %d: a second %+v", seed, e)
				}
				told[once] = true
			}
		}
	}
}
