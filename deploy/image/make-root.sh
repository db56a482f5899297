#!/usr/bin/env bash
# make-root.sh BINARY ROOT: the image's whole file system, which is the binary, the decoder beside it, and what they load.
set -euo pipefail
binary=$1
root=$2

# A scanner finds a library's version in status.d, and its licence asks for the notice.
record_package() {
  dpkg-query --status "$1" >"$root/var/lib/dpkg/status.d/$1"
  install -D -m 644 "/usr/share/doc/$1/copyright" "$root/usr/share/doc/$1/copyright"
}

# Debian 12 registers some libraries under /lib and others under /usr/lib.
package_of() { dpkg-query --search "*${1#/usr}" | cut -d: -f1 | head -n 1; }

install -d "$root/var/lib/dpkg/status.d" "$root/etc/tenantry" "$root/usr/lib/ssl"
install -D --strip "$binary" "$root/usr/bin/tenantry"
install -D --strip "$binary-decoder" "$root/usr/bin/tenantry-decoder"

libraries=$({ ldd "$binary" && ldd "$binary-decoder"; } | grep -o '/[^ ]*' | sort -u)
for library in $libraries; do
  install -D "$library" "$root$library"
  package=$(package_of "$(readlink -f "$library")")
  record_package "$package"
done

install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
ln -s /etc/ssl/certs/ca-certificates.crt "$root/usr/lib/ssl/cert.pem"
record_package ca-certificates
install -m 644 /etc/os-release "$root/etc/os-release"

echo 'tenantry:x:65532:65532::/:/sbin/nologin' >"$root/etc/passwd"
echo 'tenantry:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
