package roster

import (
	"facerec/infer"
	"facerec/preprocess"
)

// Recognise answers for one face through match, which is a Roster's Match or Verify. A face that
// fails the check of liveness is not matched: its label is infer.Spoof, and its score its liveness.
func Recognise(session *infer.Session, frame *preprocess.Frame, face infer.Face, checkLiveness bool, match func([]float32) (Match, error)) (Match, error) {
	if checkLiveness {
		if live, err := session.Liveness(frame, face); err != nil || !(live >= infer.LiveThreshold) {
			return Match{Label: infer.Spoof, Score: live}, err
		}
	}
	embedding, err := session.Embed(frame, face)
	if err != nil {
		return Match{Label: infer.Failed}, err
	}
	return match(embedding)
}
