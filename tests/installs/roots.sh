# Make Debian roots of release $suite under $folder, and run commands in the one at $root.

fresh_root() {
    [ -d "$folder/pristine" ] ||
        debootstrap --variant=minbase --include=ca-certificates,make,sudo "$suite" "$folder/pristine"
    root=$folder/$1
    rm -rf "$root"
    cp -a "$folder/pristine" "$root"
    # Reach the package indexes as this machine does.
    cp /etc/resolv.conf /etc/hosts "$root/etc/"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
}

inside() {
    systemd-nspawn --quiet --register=no --keep-unit --pipe --resolv-conf=off -D "$root" \
        --setenv=PIP_CERT=/etc/ssl/certs/ca-certificates.crt --setenv=CI=true \
        --setenv=DEBIAN_FRONTEND=noninteractive bash -euo pipefail -c "$1" </dev/null
}
