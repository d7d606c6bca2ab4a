import 'winddown'

export default function install() {}
