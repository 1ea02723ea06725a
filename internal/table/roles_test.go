package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"facerec/internal/hint"
)

// sortedTable has 30 rows, sorted by class. Its form places an id I, a scattered id J, features X and Y, a small whole
// number N, and the class as a word W or a digit D.
func sortedTable(header, form string) string {
	text := header + "\n"
	for i := range 30 {
		text += replace(form, "I", fmt.Sprint(i+1), "J", fmt.Sprint(1000+i*7%30), "X", fmt.Sprint(i, ".5"), "Y", fmt.Sprint(i%7, ".25"),
			"N", fmt.Sprint(i%4), "W", []string{"oak", "elm"}[i/15], "D", fmt.Sprint(i/15)) + "\n"
	}
	return text
}

func TestIDsAreNoFeaturesAndTheLabelIsFound(t *testing.T) {
	for _, c := range []struct {
		header, form, label, lastClass string
		notes                          int
	}{
		{"Id,x,y,kind", "I,X,Y,W", "kind", "elm", 1},
		{"Id,x,y,kind", "I,X,Y,W", "", "elm", 2},
		{"No.,x,y,kind", "I,X,Y,D", "4", "1", 1},
		{"", "I,X,Y,D", "4", "1", 1},
		{"PatientId,diagnosis,x,y", "J,W,X,Y", "", "elm", 2},
		{"kind,x,sample_id,y,file", "W,X,J,Y,pJ.png", "", "elm", 2},
		{"x,y,target", "X,Y,D", "", "1", 1},
		{",x,y,target", "I,X,Y,D", "", "1", 1},
		{"", "X,Y,W", "", "elm", 1},
		{"kind,index,acid", "W,X,Y", "", "elm", 0},
	} {
		text := sortedTable(c.header, c.form)
		got, err := Read(strings.NewReader(text), c.label)
		if err != nil || !slices.Equal(got.Values[:4], []float32{0.5, 0.25, 1.5, 1.25}) || got.Labels[29] != c.lastClass || len(got.Notes) != c.notes {
			t.Errorf("%q over %s: got %+v, %v", c.header, c.form, got, err)
			continue
		}
		texts := []string{text, sortedTable("", "X,Y")}
		if !strings.HasPrefix(c.header, ",") {
			unlabelled := slices.DeleteFunc(strings.Split(c.form, ","), func(cell string) bool { return cell == "W" || cell == "D" })
			texts = append(texts, sortedTable("", c.form), sortedTable("", strings.Join(unlabelled, ",")))
		}
		for _, text := range texts {
			if rows := outcomes(strings.NewReader(text), got.Input); len(rows) != 30 || rows[1] != "[1.5 1.25]" {
				t.Errorf("%q over %s: %.30q is read as %.40q", c.header, c.form, text, rows)
			}
		}
	}
}

func TestTwoColumnsThatMayHoldTheClassesAreRefused(t *testing.T) {
	text := sortedTable("children,x,Outcome", "N,X,D")
	if _, err := Read(strings.NewReader(text), ""); err == nil || hint.Of(err) != "pass --label 3 or --label 1" {
		t.Errorf("got %v", err)
	}
	if got, err := Read(strings.NewReader(text), "1"); err != nil || got.Input.LabelName != "children" {
		t.Errorf("with --label 1: got %+v, %v", got, err)
	}
}

func TestAPlusSignMakesNoNewClass(t *testing.T) {
	got, err := Read(strings.NewReader("+1 1:1\n+1 1:2\n-1 1:3\n1 1:4\n"), "")
	if err != nil || !slices.Equal(got.Labels, []string{"+1", "+1", "-1", "+1"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAClassOfOneRowIsNoted(t *testing.T) {
	got, err := Read(strings.NewReader(sortedTable("", "W,X,Y")+"oka,1,2\n"), "")
	if err != nil || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], `1 of the 3 classes, such as "oka"`) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAHeaderAloneHasNoRoles(t *testing.T) {
	if _, err := Read(strings.NewReader("1,x\n"), "x"); err == nil || !strings.Contains(err.Error(), "no row") {
		t.Errorf("got %v", err)
	}
}
