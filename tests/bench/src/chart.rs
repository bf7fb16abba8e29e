//! A bar chart of how many times less CPU Warren needs than kube-apiserver.

const ROW: usize = 28;
const LABELS: f64 = 230.0;
const BARS: f64 = 400.0;

pub fn svg(rows: &[(String, f64)]) -> String {
    let (longest, height) = (rows.iter().map(|(_, times)| *times).fold(1.0, f64::max), ROW * (rows.len() + 2));
    let bars = rows.iter().zip(2..).map(|((title, times), row)| {
        let (y, width) = (row * ROW - 8, BARS * times / longest);
        format!(
            "<text x='{}' y='{y}' text-anchor='end'>{title}</text><rect x='{LABELS}' y='{}' width='{width:.0}' height='18' fill='#3b7dd8'/>\
             <text x='{:.0}' y='{y}'>{times:.0}×</text>\n",
            LABELS - 8.0,
            y - 14,
            LABELS + width + 6.0,
        )
    });
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='690' height='{height}' font-family='sans-serif' font-size='14'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='345' y='20' text-anchor='middle' font-weight='bold'>kube-apiserver's CPU for one operation, in multiples of Warren's</text>\n{}</svg>\n",
        bars.collect::<String>()
    )
}
