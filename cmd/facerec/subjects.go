package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/roster"
	"facerec/preprocess"
	"facerec/store"
)

// subject is a person's name, and the INPUTs that have their photos.
type subject struct {
	name   string
	inputs []string
}

// isInput notices a name that was left out, as in `enroll staff/*`. A folder may well bear its person's name.
func isInput(name string) bool {
	info, err := os.Stat(name)
	if err != nil {
		return false
	}
	if strings.ContainsRune(name, filepath.Separator) || preprocess.NamedLikePicture(name) {
		return true
	}
	if !info.Mode().IsRegular() {
		return false
	}
	_, err = preprocess.DecodeFile(name)
	return err == nil
}

// personInFile drops a file's extension, but not the end of a name such as "Dr. Jones".
func personInFile(name string) string {
	extension := filepath.Ext(name)
	if preprocess.NamedLikePicture(name) || slices.Contains([]string{".mjpg", ".mjpeg", ".y4m"}, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// subjectsIn lists a person for each folder and each picture in dir. Those of one name are one person.
func subjectsIn(dir string) ([]subject, error) {
	const form = "give a folder that has one folder, or one photo, for each person"
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, hint.Errorf(form, "%w", err)
	}
	found := map[string][]string{}
	for path := range preprocess.Walk(dir) { //nolint:errcheck // reading a path again reports what was wrong with it
		if inside, err := filepath.Rel(dir, path); err == nil {
			top, _, _ := strings.Cut(inside, string(filepath.Separator))
			found[top] = append(found[top], path)
		}
	}
	var subjects []subject
	places := map[string]int{}
	for _, entry := range entries {
		name, path, inputs := entry.Name(), filepath.Join(dir, entry.Name()), found[entry.Name()]
		if len(inputs) == 0 && entry.IsDir() && !preprocess.IsJunk(name) {
			inputs = []string{path} // to be reported as empty
		}
		if len(inputs) == 0 {
			continue
		}
		if inputs[0] == path && !entry.IsDir() {
			name = personInFile(name)
		}
		place, seen := places[store.NameKey(name)]
		if !seen {
			place, places[store.NameKey(name)] = len(subjects), len(subjects)
			subjects = append(subjects, subject{name: name})
		}
		subjects[place].inputs = append(subjects[place].inputs, inputs...)
	}
	if len(subjects) == 0 {
		return nil, hint.Errorf(form, "%s has no pictures", dir)
	}
	return subjects, nil
}

// examine reads the subjects' photos on all threads, and adds a step to the bar for each subject.
func examine(model *infer.Model, subjects []subject, minFace int, bar *progress) []roster.Applicant {
	type job struct {
		subject int
		picture picture
		photo   roster.Photo
	}
	jobs := func(yield func(job) bool) {
		for i, s := range subjects {
			for p := range pictures(s.inputs) {
				if !yield(job{subject: i, picture: p}) {
					return
				}
			}
		}
	}
	newWorker := func() func(job) job {
		session := model.NewSession()
		return func(j job) job {
			defer j.picture.encoded.Release()
			frame, err := j.picture.decode()
			if j.photo = (roster.Photo{Source: j.picture.source, Err: err}); err == nil {
				j.photo = roster.Examine(session, j.picture.source, frame, minFace)
			}
			return j
		}
	}
	applicants := make([]roster.Applicant, len(subjects))
	_ = inOrder(jobs, newWorker, func(j job) error {
		a := &applicants[j.subject]
		if a.Photos == nil {
			bar.Add(1)
		}
		a.Name, a.Photos = subjects[j.subject].name, append(a.Photos, j.photo)
		return nil
	})
	return applicants
}
