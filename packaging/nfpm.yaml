# Read by packaging/build, which sets the variables.
name: facerec
arch: ${NFPM_ARCH}
version: ${DEB_VERSION}
version_schema: none
section: video
priority: optional
maintainer: The facerec authors <facerec@localhost>
license: Apache-2.0
description: |
  face and texture recognition for door kiosks
  One static program that trains compact models, recognises faces from pictures
  or a camera, and runs a door with a web page, an HTTP API and MQTT.
depends: [init-system-helpers, passwd]
recommends: [ca-certificates]
suggests: [ffmpeg, rpicam-apps-lite]
umask: 0o022
contents:
  - {src: "${STAGE}/facerec", dst: /usr/bin/facerec, expand: true}
  - {src: "${STAGE}/facerec.1.gz", dst: /usr/share/man/man1/facerec.1.gz, expand: true}
  - {src: "${STAGE}/completions/facerec.bash", dst: /usr/share/bash-completion/completions/facerec, expand: true}
  - {src: "${STAGE}/completions/facerec.zsh", dst: /usr/share/zsh/vendor-completions/_facerec, expand: true}
  - {src: "${STAGE}/completions/facerec.fish", dst: /usr/share/fish/vendor_completions.d/facerec.fish, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/facerec, expand: true}
  - {src: "${STAGE}/LICENSES", dst: /usr/share/doc/facerec/copyright, expand: true}
  - {src: packaging/await-model, dst: /usr/libexec/facerec/await-model, file_info: {mode: 0o755}}
  - {src: packaging/facerec.service, dst: /lib/systemd/system/facerec.service}
  - {src: packaging/facerec.conf, dst: /etc/facerec/facerec.conf, type: config|noreplace, file_info: {mode: 0o600}}
scripts:
  postinstall: packaging/postinst
  preremove: packaging/prerm
  postremove: packaging/postrm
