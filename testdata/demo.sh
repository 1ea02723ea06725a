#!/usr/bin/env bash
# A tour of facerec on the samples beside this file. It runs the facerec on PATH, and writes to out/demo.
set -euo pipefail
cd "$(dirname "$0")/.."
rm -rf out/demo
mkdir -p out/demo
export FACEREC_GALLERY=out/demo/gallery.db
unset FACEREC_KEY_FILE

say() { printf '\n# %s\n' "$1"; }
run() {
	printf '$ %s\n' "$1"
	eval "$1"
}

say "Train on 16 people, five pictures each, and on three materials."
run "facerec train testdata/faces/train --preset face -o out/demo/faces.model"
run "facerec train testdata/textures/train --preset texture -o out/demo/textures.model"

say "A model is a list of stages."
run "facerec inspect out/demo/faces.model"

say "Pipe in unseen pictures: two each of s05, s06 and s10, then four each of brick, grass and gravel."
run "cat testdata/faces/test/s{05,06,10}/* | facerec classify -m out/demo/faces.model"
run "cat testdata/textures/test/*/* | facerec classify -m out/demo/textures.model"

say "Enrol someone whom the model never saw."
run "facerec enroll -m out/demo/faces.model -g $FACEREC_GALLERY ada testdata/faces/visitors/s32/[1-4].png"

say "A new picture of Ada gets her name, and a stranger gets none."
run "facerec identify -m out/demo/faces.model -g $FACEREC_GALLERY testdata/faces/visitors/s32/6.png testdata/faces/visitors/s35/1.png"
