#!/bin/bash
# fetch_manuals.sh FOLDER: builds FOLDER/debian-{manpages,html,pdf,licences,help,handbook}/docs from Debian 12 packages.
# Needs man-db, bsdextrautils and current package lists (apt-get update).
set -euo pipefail
export LC_ALL=C.UTF-8
mkdir -p "${1:?usage: fetch_manuals.sh FOLDER}"/debian-{manpages,html,pdf,licences,help,handbook}/docs
out=$(realpath "$1")
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp"

apt-get download -qq rsync openssh-client openssh-server sudo cron coreutils sed make zip xz-utils \
  procps tmux logrotate diffutils passwd systemd apache2-doc sqlite3-doc python3.11-doc debian-faq \
  debian-policy developers-reference packaging-tutorial libtasn1-doc shared-mime-info r-cran-zoo \
  base-files doc-debian libreoffice-help-en-us debian-handbook
for deb in *.deb; do dpkg -x "$deb" .; done

for page in rsync.1 ssh.1 ssh-keygen.1 ssh_config.5 sshd_config.5 sudoers.5 crontab.5 sort.1 ls.1 \
  cp.1 date.1 dd.1 sed.1 make.1 zip.1 xz.1 ps.1 top.1 tmux.1 logrotate.8 diff.1 useradd.8 passwd.1 \
  journalctl.1 journald.conf.5; do
  MANWIDTH=80 man -l "usr/share/man/man${page##*.}/$page.gz" | col -bx > "$out/debian-manpages/docs/${page%.*}.txt"
done

html=$out/debian-html/docs
for page in core mpm_common mod_{alias,auth_digest,autoindex,cache,cache_disk,deflate,dir,expires} \
  mod_{headers,http2,ldap,log_config,proxy,reqtimeout,ssl,status}; do
  cp "usr/share/doc/apache2-doc/manual/en/mod/$page.html" "$html/"
done
for page in pragma limits datatype3 wal autoinc foreignkeys rescode uri stricttables tempfiles \
  lang_{corefunc,datefunc,vacuum,altertable,conflict}; do
  cp "usr/share/doc/sqlite3/$page.html" "$html/"
done
for page in using/cmdline library/{csv,json,logging,subprocess,tempfile,shutil,struct,time,zipfile} \
  library/{venv,pdb,timeit,queue,smtplib,secrets,gc}; do
  cp "usr/share/doc/python3.11/html/$page.html" "$html/"
done

for file in usr/share/doc/{debian/FAQ/debian-faq.en.pdf.gz,debian-policy/fhs/fhs-3.0.pdf.gz} \
  usr/share/doc/{libtasn1-doc/libtasn1,packaging-tutorial/packaging-tutorial,shared-mime-info/shared-mime-info-spec}.pdf \
  usr/share/developers-reference/developers-reference.pdf usr/lib/R/site-library/zoo/doc/zoo.pdf; do
  zcat -f "$file" > "$out/debian-pdf/docs/$(basename "$file" .gz)"
done

for file in usr/share/common-licenses/{GPL-2,GPL-3,LGPL-2.1,LGPL-3,Apache-2.0,MPL-1.1,MPL-2.0,GFDL-1.3,Artistic,CC0-1.0} \
  usr/share/doc/debian/{constitution,social-contract}.txt.gz; do
  zcat -f "$file" > "$out/debian-licences/docs/$(basename "$file" .txt.gz).txt"
done

for part in shared swriter scalc; do
  for file in $(find "usr/share/libreoffice/help/en-US/text/$part/guide" -name '*.html' -size +8k); do
    cp "$file" "$out/debian-help/docs/$part-${file##*/}"
  done
done

book=usr/share/doc/debian-handbook/html/en-US
cp usr/share/developers-reference/{best-pkging-practices,beyond-pkging,developer-duties,l10n,new-maintainer,pkgs,resources,tools}.html \
  $book/{the-debian-project,solving-problems,installation,case-study,security}.html \
  $book/sect.{foundation-documents,debian-internals,follow-debian-news,release-lifecycle}.html \
  $book/sect.{becoming-package-maintainer,how-to-migrate,common-procedures,installation-steps}.html \
  $book/sect.{dist-upgrade,regular-upgrades,package-authentication,backup,quotas,syslog,dhcp}.html \
  $book/sect.{dealing-with-compromised-machine,other-security-considerations,supervision}.html \
  $book/sect.{creating-accounts,user-group-databases,rights-management,remote-login}.html \
  $book/sect.{task-scheduling-cron-atd,asynchronous-task-scheduling-anacron,config-printing}.html \
  $book/sect.{hostname-name-service,nfs-file-server,ipv6,apt-cache,kernel-installation}.html \
  "$out/debian-handbook/docs/"
