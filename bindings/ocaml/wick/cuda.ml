let device_count () = Device.count (Cuda 0)
let is_available () = device_count () > 0
